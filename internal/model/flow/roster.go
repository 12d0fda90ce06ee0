package flow

import (
	"iter"

	"github.com/deltapipe/deltapipe/stream"
)

// A Roster holds an operator's state for the records that are live, and for those that were deleted in
// the instant under way. Such a record may yet come back, under another number. The zero value is ready to use.
type Roster[T any] struct {
	live ByID[*T]
	// gone has the deleted ones, and places tells where, if they are many. One that came back has no state there.
	gone   []departure[T]
	places map[string]int
	spare  []*T
}

type departure[T any] struct {
	key   string
	state *T
}

const fewDepartures = 16

// Of takes in an event about a record, and returns its state. If isNew is set, that is zero or an earlier record's.
func (r *Roster[T]) Of(e *Event) (state *T, isNew bool) {
	slot := r.live.At(e.ID)
	state = *slot
	switch {
	case e.Op == stream.Delete:
		r.depart(e.Key, state)
		*slot = nil
	case state == nil:
		state, isNew = r.arrive(e.Key)
		*slot = state
	}
	return state, isNew
}

func (r *Roster[T]) depart(key string, state *T) {
	r.gone = append(r.gone, departure[T]{key, state})
	switch {
	case r.places != nil:
		r.places[key] = len(r.gone) - 1
	case len(r.gone) > fewDepartures:
		r.places = map[string]int{}
		for i := range r.gone {
			r.places[r.gone[i].key] = i
		}
	}
}

func (r *Roster[T]) arrive(key string) (state *T, isNew bool) {
	place, isBack := r.places[key]
	for i := 0; r.places == nil && i < len(r.gone); i++ {
		if r.gone[i].key == key {
			place, isBack = i, true
		}
	}
	switch last := len(r.spare) - 1; {
	case isBack:
		state, r.gone[place].state = r.gone[place].state, nil
	case last >= 0:
		state, r.spare = r.spare[last], r.spare[:last]
	default:
		state = new(T)
	}
	return state, !isBack
}

// Settle forgets the deleted records, at the end of an instant. Their states then serve new ones.
func (r *Roster[T]) Settle() {
	for _, d := range r.gone {
		if d.state != nil {
			r.spare = append(r.spare, d.state)
		}
	}
	r.gone, r.places = r.gone[:0], nil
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
