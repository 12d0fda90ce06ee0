package report

import (
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// changes are a class at one time, and what some of its records were at an earlier one.
type changes struct {
	later *ledger.Class
	// earlier has each key that may differ, with its value, or with nil if it was not live.
	earlier map[string][]byte
}

// changesBetween replays the deltas between two times if they are few. If they
// are many, it is quicker to start again from a checkpoint near the end.
func changesBetween(view *db.View, class string, from, to stream.Time, scan *db.Scan) (*changes, error) {
	scan.To = new(to + 1)
	cursor, state, err := view.Seek(class, from+1, scan)
	if err != nil {
		return nil, err
	}
	c := &changes{state, map[string][]byte{}}
	if len(view.Class(class).Gaps) == 0 { // deltas that were lost show only in the next checkpoint
		const worthAFreshStart = 20_000 // lines, beside those of the checkpoint
		if done, err := c.replay(cursor, to, worthAFreshStart+state.Len()); done || err != nil {
			return c, err
		}
	}
	for key := range state.All() {
		if err := c.remember(key); err != nil {
			return nil, err
		}
	}
	if c.later, err = view.StateAt(class, to, scan); err != nil {
		return nil, err
	}
	for key := range c.later.All() {
		if _, known := c.earlier[key]; !known {
			c.earlier[key] = nil
		}
	}
	return c, nil
}

// replay applies the deltas up to and including to, unless they are more than most.
func (c *changes) replay(cursor *db.Cursor, to stream.Time, most int) (done bool, err error) {
	for ; most > 0; most-- {
		if next, _, err := cursor.Peek(); err != nil || next == db.NoMore || next > to {
			return true, err
		}
		e, err := cursor.Next()
		if err != nil {
			return false, err
		}
		if e != nil && e.Op.HasKey() {
			if err := c.remember(e.Key); err != nil {
				return false, err
			}
			c.later.Replay(e)
		}
	}
	return false, nil
}

// remember keeps a record's value before its first change.
func (c *changes) remember(key string) (err error) {
	if _, known := c.earlier[key]; !known {
		c.earlier[key], err = c.later.Value(key)
	}
	return err
}
