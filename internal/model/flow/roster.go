package flow

import (
	"iter"

	"github.com/deltapipe/deltapipe/stream"
)

// A Roster holds an operator's state for the records that are live, and for those that were deleted in
// the instant under way. Such a record may yet come back, under another number. The zero value is ready to use.
type Roster[T any] struct {
	live ByID[*T]
	gone map[string]*T
}

// Of takes in an event about a record, and returns its state. That is zero if isNew is set.
func (r *Roster[T]) Of(e *Event) (state *T, isNew bool) {
	slot := r.live.At(e.ID)
	state = *slot
	switch {
	case e.Op == stream.Delete:
		if r.gone == nil {
			r.gone = map[string]*T{}
		}
		r.gone[e.Key], *slot = state, nil
	case state == nil:
		state = r.gone[e.Key]
		if state == nil {
			state, isNew = new(T), true
		}
		*slot = state
	}
	return state, isNew
}

// Settle forgets the deleted records, at the end of an instant.
func (r *Roster[T]) Settle() {
	const small = 64 // clearing a map takes as long as it ever was large
	if len(r.gone) > small {
		r.gone = nil
	}
	clear(r.gone)
}

// All yields the states of the live records, in no order.
func (r *Roster[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, state := range r.live {
			if state != nil && !yield(state) {
				return
			}
		}
	}
}
