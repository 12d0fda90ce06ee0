package rows

import (
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A Timeline is a Tracker for a caller that wants the periods for which values held. It settles after the
// last line of each time, and not at a tick, since another instant may follow with the same time.
type Timeline[S any] struct {
	*Tracker[S]
	// From is the start of the stream, and Now the time that is being settled, or else that of the latest line.
	From, Now stream.Time
	// Unobserved is as of Now.
	Unobserved stream.Unobserved

	isMarked bool // since the last Settle
}

// Follow takes any event. When Unobserved has changed, it visits every row.
func (t *Timeline[S]) Follow(e *flow.Event, visit func(r *Row[S], op stream.Op) error) error {
	if e.Time != t.Now || e.Op == stream.End {
		if err := t.Settle(t.isMarked, visit); err != nil {
			return err
		}
		t.Now, t.isMarked = e.Time, false
	}
	if e.Op.HasKey() {
		return t.Take(e)
	}
	if e.Op == stream.Begin {
		t.From = e.Time
	}
	if unobserved, isMark := e.Line().Unobserved(); isMark {
		t.Unobserved, t.isMarked = unobserved, true
	}
	return nil
}

// IsObserved reports whether a row's class is observed Now.
func (t *Timeline[S]) IsObserved(r *Row[S]) bool {
	if len(t.Unobserved) == 0 {
		return true
	}
	class, _ := stream.SplitKey(r.Key)
	return !t.Unobserved.Has(class)
}
