package stream

import (
	"encoding/json"
	"slices"
)

// Unobserved names, in order, the classes of which nothing is known for a while, as when their poller
// is dead. Their records stay live, but the values are only the last known ones.
//
// A tick marks a change of this set. The mark follows all the deltas of its time, and holds until the
// next mark. At the start of a stream, every class is observed.
type Unobserved []string

// EveryClass is among the Unobserved when no class of the stream is observed.
const EveryClass = "*"

const unobservedField = "unobserved"

// All reports whether no class is observed.
func (u Unobserved) All() bool { return slices.Contains(u, EveryClass) }

// Has reports whether a class is unobserved.
func (u Unobserved) Has(class string) bool { return u.All() || slices.Contains(u, class) }

// Mark returns the tick that says that just these classes are unobserved from t on.
func (u Unobserved) Mark(t Time) *Event {
	list, _ := json.Marshal(append([]string{}, u...)) // strings always encode
	return &Event{Time: t, Op: Tick, Extra: []Attr{{unobservedField, list}}}
}

// Unobserved returns the classes that are unobserved from e on. isMark is false if e changes nothing about that.
func (e *Event) Unobserved() (u Unobserved, isMark bool) {
	if e.Op != Tick {
		return nil, false
	}
	list := e.Field(unobservedField)
	isMark = list != nil && json.Unmarshal(list, &u) == nil
	return u, isMark
}
