package report

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// changes are two states of a class. They may lack records that are the same in both.
type changes struct{ earlier, later *ledger.Class }

// changesBetween reads only the given keys, if there are any. If the deltas between the two times are few,
// it reads only the records that they touch. Otherwise it is quicker to start again from a checkpoint.
func changesBetween(view *db.View, class string, from, to stream.Time, keys []string) (c changes, err error) {
	deltas, few, err := fewDeltas(view, class, from, to, scanOf(keys))
	if err != nil || few && len(deltas)+len(keys) == 0 {
		return c, err
	}
	if few && len(keys) == 0 {
		for i := range deltas {
			keys = append(keys, deltas[i].Key)
		}
	}
	if c.earlier, err = view.ValuesAt(class, from, scanOf(keys)); err != nil {
		return c, err
	}
	if !few {
		c.later, err = view.ValuesAt(class, to, scanOf(keys))
		return c, err
	}
	if c.later, err = ledger.NewClass(class, &ledger.Meta{}, nil); err != nil {
		return c, err
	}
	for key := range c.earlier.All() {
		c.later.Replay(&stream.Event{Op: stream.Create, Key: key, Set: c.earlier.Record(key).Attrs()})
	}
	for i := range deltas {
		c.later.Replay(&deltas[i])
	}
	return c, nil
}

func scanOf(keys []string) *db.Scan {
	if len(keys) == 0 {
		return &db.Scan{}
	}
	return db.OfKeys(keys...)
}

// fewDeltas returns the deltas after from, up to and including to, unless they would take much memory.
func fewDeltas(view *db.View, class string, from, to stream.Time, scan *db.Scan) (deltas []stream.Event, few bool, err error) {
	if len(view.Class(class).Gaps) > 0 { // deltas that were lost show only in the next checkpoint
		return nil, false, nil
	}
	scan.To = new(to + 1)
	cursor, err := view.DeltasFrom(class, from+1, scan)
	if err != nil {
		return nil, false, err
	}
	const mostBytes, eventBytes, attrBytes = 4 << 20, 200, 40
	var backlog record.Backlog
	for size := 0; ; {
		if next, _, err := cursor.Peek(); err != nil || next > to {
			return backlog.Take(), true, err
		}
		e, err := cursor.Next()
		if err != nil {
			return nil, false, err
		} else if e == nil || !e.Op.HasKey() {
			continue
		}
		size += eventBytes + len(e.Key) + attrBytes*(len(e.Set)+len(e.Unset))
		for _, attr := range e.Set {
			size += len(attr.Value)
		}
		if size > mostBytes {
			return nil, false, nil
		}
		backlog.Add(e)
	}
}

// keys returns, in order, those of the records that may differ.
func (c changes) keys() (keys []string) {
	if c.earlier == nil {
		return nil
	}
	for key := range c.earlier.All() {
		if later := c.later.Record(key); later == nil || !slices.EqualFunc(c.earlier.Record(key).Attrs(), later.Attrs(), sameBytes) {
			keys = append(keys, key)
		}
	}
	for key := range c.later.All() {
		if !c.earlier.Has(key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func sameBytes(a, b stream.Attr) bool {
	return a.Name == b.Name && string(a.Value) == string(b.Value)
}
