package rewrite

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Past takes full snapshots that are older than their classes' clocks, in the order of
// their times. It has a transaction to itself, and rewrites each segment at most once.
type Past struct {
	tx      *db.Tx
	classes map[string]*insertion
}

// NewPast is for a transaction that has written nothing. Its change ends with Finish.
func NewPast(tx *db.Tx) *Past { return &Past{tx, map[string]*insertion{}} }

// An insertion is the late snapshots of one class.
type insertion struct {
	view  *db.View
	class string
	ticks []stream.Time // of the old log

	// The scout reads ahead in the old log, so that a snapshot is refused before anything is written.
	scout   *db.Cursor
	scouted int // the segment that it started in
	seen    *ledger.Class
	reached stream.Time // the time of its last line

	*rewriter
	source   *lines
	old      record.Table // as the old log has them where source is
	polls    []stream.Time
	diverged bool // a late snapshot came after the last line of source
	ingested int64
}

// A Place is what a class's history has around a time.
type Place struct {
	// Stored holds the records at that time, if something was stored with exactly that time.
	Stored *ledger.Class
	// Next is the time of the next instant, or db.NoMore.
	Next stream.Time
	// Begun tells that the class has an earlier instant, counting late ones.
	Begun bool
	// Refusal says why no snapshot can go there.
	Refusal error
}

// Look must come before Insert.
func (p *Past) Look(class string, t stream.Time) (Place, error) {
	info := p.tx.View.Class(class)
	if info == nil || !info.Started {
		return Place{Next: db.NoMore}, nil
	}
	if info.Pruned != nil && t <= info.Pruned.Through {
		return Place{Begun: true, Refusal: fmt.Errorf("it is dated %v, and the history of class %s up to %v was pruned", t, class, info.Pruned.Through)}, nil
	}
	in := p.classes[class]
	if in == nil {
		in = &insertion{view: p.tx.View, class: class, reached: stream.MinTime}
		if err := in.readTicks(p.tx.Warn); err != nil {
			return Place{}, err
		}
		p.classes[class] = in
	}
	next, err := in.scoutTo(t)
	if err != nil {
		return Place{}, err
	}
	place := Place{Next: next, Begun: info.First < t || len(in.polls) > 0}
	_, ticked := slices.BinarySearch(in.ticks, next)
	switch {
	case in.reached == t:
		place.Stored = in.seen
	case slices.ContainsFunc(info.Gaps, func(gap manifest.Gap) bool { return gap.From <= next && t <= gap.To }):
		place.Refusal = fmt.Errorf("it is dated %v, and class %s lost its changes around then to damage", t, class)
	case next == db.NoMore:
	case !ticked || !info.MayBeSnapshot(next):
		place.Refusal = fmt.Errorf("it is dated %v, and the next write to class %s, at %v, is not known to be a full snapshot, so what would have followed cannot be told", t, class, next)
	}
	return place, nil
}

func (in *insertion) readTicks(warn func(string, ...any)) error {
	info := in.view.Class(in.class)
	scan := &db.Scan{Selection: column.Selection{Ticks: true, Key: func([]byte) column.Interest { return column.Nothing }}}
	c, unmarked := in.view.Everything(in.class, scan), int64(0)
	for {
		t, op, err := c.Peek()
		if err != nil {
			return err
		} else if t == db.NoMore {
			break
		}
		if n := len(in.ticks); op == stream.Tick && (n == 0 || in.ticks[n-1] != t) {
			in.ticks = append(in.ticks, t)
			if info.MayBeSnapshot(t) {
				unmarked++
			}
		}
		if _, err := c.Next(); err != nil {
			return err
		}
	}
	if unmarked > info.Polls.Count+info.Commits.Count && len(info.Gaps) == 0 {
		warn("class %s has edits that cannot be told from its polls; a late snapshot just before one holds only until that edit", in.class)
	}
	return nil
}

// scoutTo reads all up to and including t, and returns the time of the next line.
func (in *insertion) scoutTo(t stream.Time) (stream.Time, error) {
	var err error
	if number := in.view.Class(in.class).SegmentBefore(t); in.scout == nil || number > in.scouted {
		in.scouted = number
		in.scout, in.seen, err = in.view.Seek(in.class, t, &db.Scan{Selection: column.Selection{Ticks: true}})
	}
	if err != nil {
		return 0, err
	}
	for {
		next, _, err := in.scout.Peek()
		if err != nil || next > t {
			return next, err
		}
		e, err := in.scout.Next()
		if err != nil {
			return 0, err
		}
		in.reached = next
		if e != nil {
			in.seen.Replay(e)
		}
	}
}

// Insert returns a class as it was just before t, at a Place that has a next instant and neither Stored nor a Refusal.
// Write the snapshot to it and call Poll, or else leave it alone.
func (p *Past) Insert(class string, t stream.Time) (_ *ledger.Class, err error) {
	in := p.classes[class]
	if in.rewriter == nil {
		if in.rewriter, err = newRewriter(p.tx, class); err != nil {
			return nil, err
		}
		in.splits = true
	}
	if err := in.moveTo(t); err != nil {
		return nil, err
	}
	return in.state, nil
}

// Inserted says that the snapshot for which Insert was called is written.
func (p *Past) Inserted(class string, t stream.Time) {
	in := p.classes[class]
	in.polls, in.diverged = append(in.polls, t), true
}

// moveTo copies the lines before t in the first segment that goes on after t.
func (in *insertion) moveTo(t stream.Time) error {
	if in.source != nil && t > in.source.Last {
		if err := in.endSegment(); err != nil {
			return err
		}
	}
	if in.source == nil {
		var err error
		for number := in.Old.SegmentBefore(t); err == nil && (in.source == nil || in.source.Last < t); number++ {
			in.source, err = linesOf(in.Old, number)
		}
		if err != nil {
			return err
		}
		in.old = record.Table{}
		err = in.enter(in.source, min(in.source.Begin, t), func(e *stream.Event) (*stream.Event, error) {
			in.old.Apply(e)
			return e, nil
		})
		if err != nil {
			return err
		}
	}
	return in.source.each(t, in.take)
}

// take copies an old line. The snapshot after a late one is compared with that anew.
func (in *insertion) take(e *stream.Event) error {
	in.old.Apply(e)
	if !in.diverged {
		return in.copyLine(e)
	} else if e.Op != stream.Tick {
		return nil
	}
	in.diverged = false
	state := in.state
	for _, key := range state.Keys() {
		if in.old[key] == nil {
			if err := state.Delete(e.Time, key); err != nil {
				return err
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(in.old)) {
		if err := state.PutSplit(e.Time, key, in.old[key].Attrs()); err != nil {
			return err
		}
	}
	return state.Poll(e.Time)
}

func (in *insertion) endSegment() error {
	source := in.source
	if err := source.each(db.NoMore, in.take); err != nil {
		return err
	} else if in.diverged {
		return fmt.Errorf("the write to class %s at %v was no full snapshot, so none can go just before it", in.class, source.Last)
	}
	deleted := in.state.Meta.DeletedIDs
	in.present.Meta.RetireRange(deleted.Low, deleted.High)
	in.present.AddNames(in.state.Meta)
	in.source, in.ingested = nil, in.ingested+in.state.Meta.Ingested
	return in.leave(source)
}

// Finish is the last step of the change that took the snapshots.
func (p *Past) Finish() error {
	for _, class := range slices.Sorted(maps.Keys(p.classes)) {
		if err := p.classes[class].end(); err != nil {
			return err
		}
	}
	return nil
}

func (in *insertion) end() error {
	if in.rewriter == nil {
		return nil
	} else if len(in.polls) == 0 { // its snapshots were all refused
		return in.Discard()
	}
	if err := in.endSegment(); err != nil {
		return err
	}
	in.present.Meta.Ingested += in.ingested
	in.present.Meta.AddLatePolls(in.ticks, slices.Compact(in.polls))
	return in.finish()
}
