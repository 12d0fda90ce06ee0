package rewrite

import (
	"bytes"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/stream"
)

// A Pruning asks for the history before a time to go. The records as they were at that time stay.
type Pruning struct {
	Before stream.Time
	// Classes are those to prune; none means all.
	Classes classglob.List
	// Now is set if Before was given as an age, which then is how much the pruning keeps.
	Now *stream.Time
}

// A Removal is the history that one class loses to a Pruning.
type Removal struct {
	Class         string
	From, Through stream.Time

	// What stays starts in this segment, at an offset that is 0 if all of it stays.
	number int
	offset int64
}

// Plan returns what the pruning would remove. That is drastic if it is over half of the period that
// the classes cover. A class of which an earlier pruning kept about as little does not count.
func (p Pruning) Plan(v *db.View) (removals []Removal, drastic bool, err error) {
	if err := p.Classes.Check(v.Classes()); err != nil {
		return nil, false, err
	}
	keeps := p.keeps(v)
	isUsual := func(scope string) bool {
		kept, ok := v.Manifest.Kept[scope]
		return ok && 2*keeps >= kept
	}
	first, last := stream.MaxTime, stream.MinTime
	for _, class := range p.classes(v) {
		info := v.Class(class)
		r, err := p.removalFrom(v, class)
		if err != nil {
			return nil, false, err
		}
		from := info.First
		if info.Pruned != nil {
			from = max(info.Pruned.Through, info.Pruned.Before)
		}
		r.From = min(from, r.Through)
		if r.number > info.Oldest || r.offset > 0 {
			removals = append(removals, r)
		}
		if !isUsual("") && !isUsual(class) {
			first, last = min(first, from), max(last, info.Clock)
		}
	}
	return removals, len(removals) > 0 && first < last && p.Before-first > last-p.Before, nil
}

func (p Pruning) classes(v *db.View) []string { return p.Classes.Among(v.Classes()) }

// keeps returns the length of the history that is left.
func (p Pruning) keeps(v *db.View) (length stream.Time) {
	if p.Now != nil {
		return *p.Now - p.Before
	}
	for _, class := range p.classes(v) {
		length = max(length, v.Class(class).Clock-p.Before)
	}
	return length
}

// removalFrom verifies the oldest segment that stays, whose checkpoint is about to be the only copy of that state.
func (p Pruning) removalFrom(v *db.View, class string) (Removal, error) {
	r := Removal{Class: class, number: v.Class(class).SegmentBefore(p.Before)}
	kept, err := v.Segment(class, r.number)
	for err == nil && kept.Last < p.Before && r.number < v.Class(class).Newest() {
		kept.Close()
		r.number++
		kept, err = v.Segment(class, r.number)
	}
	if err != nil {
		return r, err
	}
	defer kept.Close()
	r.Through = kept.Begin
	err = kept.EachText(0, kept.Length, func(offset int64, text []byte) error {
		for line := range bytes.Lines(text) {
			t, _, _ := stream.Peek(line)
			if t >= p.Before {
				break
			}
			r.Through, offset = t, offset+int64(len(line))
			// The last tick stays, since a segment without one looks like a torn commit.
			if kept.Checkpoint < offset && offset < kept.Length {
				r.offset = offset
			}
		}
		return nil
	})
	return r, err
}

// Run takes two transactions. The first drops whole segments, which works on a full disk.
// The second cuts the start off the oldest ones that are left.
func (p Pruning) Run(w *db.Writer) error {
	needsTrim := false
	err := p.eachRemoval(w, txn.Free, func(tx *db.Tx, r Removal) error {
		needsTrim = needsTrim || r.offset > 0
		return p.dropSegments(tx, r)
	})
	if !needsTrim {
		return err
	} else if err != nil {
		return txn.Explain(txn.Interim(err))
	}
	return p.eachRemoval(w, txn.Upkeep, p.trim)
}

func (p Pruning) eachRemoval(w *db.Writer, purpose txn.Purpose, remove func(*db.Tx, Removal) error) error {
	return w.UpdateFor(purpose, func(tx *db.Tx) error {
		removals, _, err := p.Plan(tx.View)
		if len(removals) == 0 {
			return err // in a bucket, the commit still deletes what an earlier prune retired
		}
		scopes := []string{""}
		if len(p.Classes) > 0 {
			scopes = p.classes(tx.View)
		}
		for _, scope := range scopes {
			tx.View.Manifest.Kept[scope] = p.keeps(tx.View)
		}
		for _, r := range removals {
			if err := remove(tx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p Pruning) dropSegments(tx *db.Tx, r Removal) error {
	log := tx.View.Log(r.Class)
	if r.number == log.Oldest {
		return nil
	}
	return log.With(r.number, func(kept *segment.Reader) error {
		log.Sealed, log.Oldest = log.Sealed[r.number-log.Oldest:], r.number
		log.Pruned = &manifest.Pruned{Through: kept.Begin, Before: min(p.Before, log.Clock)}
		return nil
	})
}

// trim puts a checkpoint in the place of a log's start. Every line after it stays as it is, and so does every version.
func (p Pruning) trim(tx *db.Tx, r Removal) error {
	if r.offset == 0 {
		return p.dropSegments(tx, r)
	}
	old := tx.View.Log(r.Class)
	state, err := ledger.NewClass(r.Class, &ledger.Meta{}, nil)
	if err != nil {
		return err
	}
	revision, err := classlog.Revise(tx.Files, old, r.number, tx.Number())
	if err != nil {
		return err
	}
	err = old.With(r.number, func(source *segment.Reader) error {
		if err := source.Replay(0, r.offset, state.Replay); err != nil {
			return err
		}
		if err := revision.Restart(r.Through, state); err != nil {
			return err
		}
		shift := old.Shift(r.number) + r.offset - revision.Open.Checkpoint
		revision.Pruned = &manifest.Pruned{Through: r.Through, Before: min(p.Before, old.Clock), Shift: shift}
		return source.EachText(r.offset, source.Length, func(_ int64, text []byte) error { return revision.WriteText(text, source.Last) })
	})
	if err == nil {
		err = revision.Replaced(r.number)
	}
	if err != nil {
		return err
	}
	return tx.Replace(revision)
}
