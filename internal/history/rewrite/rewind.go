package rewrite

import (
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A Rewind writes a class's history again from some time to the present, so that a change to its past can have lasting effects.
type Rewind struct {
	*rewriter
	source *lines
	// keep sees each old line, and says whether it stays. It may write others to State in its place.
	keep func(*stream.Event) (bool, error)
}

// Settled returns the last time that a Rewind cannot start from, since the history up to it was pruned or has a gap.
func Settled(tx *db.Tx, class string) stream.Time {
	t, info := stream.MinTime, tx.View.Class(class)
	if info.Pruned != nil {
		t = info.Pruned.Through
	}
	for _, gap := range info.Gaps {
		t = max(t, gap.To)
	}
	return t
}

// NewRewind starts just before t, in a class that the transaction has not written to. t is after Settled, and before the class's clock.
func NewRewind(tx *db.Tx, class string, t stream.Time, keep func(*stream.Event) (bool, error)) (_ *Rewind, err error) {
	r := &Rewind{keep: keep}
	if r.rewriter, err = newRewriter(tx, class); err != nil {
		return nil, err
	}
	r.splits, r.present.Meta.First = true, min(r.present.Meta.First, t)
	if r.source, err = linesOf(r.Old, r.Old.SegmentBefore(t)); err != nil {
		return nil, err
	}
	return r, r.enter(r.source, min(r.source.Begin, t), func(e *stream.Event) (*stream.Event, error) { return e, nil })
}

// State returns the class as the new lines have it so far.
func (r *Rewind) State() *ledger.Class { return r.state }

// Through goes over the old lines up to and including t.
func (r *Rewind) Through(t stream.Time) (err error) {
	for {
		if err := r.source.each(t+1, r.take); err != nil || t <= r.source.Last || r.source.Number == r.Old.Newest() {
			return err
		}
		if err := r.leave(r.source); err != nil {
			return err
		}
		if r.source, err = linesOf(r.Old, r.source.Number+1); err != nil {
			return err
		}
		if err := r.Restart(r.source.Begin, r.state); err != nil {
			return err
		}
	}
}

func (r *Rewind) take(e *stream.Event) error {
	if e.Op == stream.Begin || e.Op == stream.State { // State has gone on through the old checkpoint
		return nil
	}
	if stays, err := r.keep(e); !stays || err != nil {
		return err
	}
	return r.copyLine(e)
}

// Finish goes over the rest. The transaction must then load the class anew.
func (r *Rewind) Finish() error {
	if err := r.Through(stream.MaxTime); err != nil {
		return err
	}
	deleted := r.state.Meta.DeletedIDs
	r.present.Meta.RetireRange(deleted.Low, deleted.High)
	r.present.AddNames(r.state.Meta)
	if err := r.leave(r.source); err != nil {
		return err
	}
	return r.finish()
}
