package operator

import (
	"encoding/json"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// An Observation is all that a mark of unobserved time tells. The zero value has every class observed.
type Observation struct {
	Unobserved stream.Unobserved
	// Paused names the classes whose counters only seem to stand still, around a time in which they are
	// unobserved: from the first poll that was missed until the second after the outage.
	Paused stream.Unobserved
	// Usual is the time between their polls until then.
	Usual stream.Time
}

// ObservationOf reads a line. isMark is false if the line changes nothing about what is observed.
func ObservationOf(e *stream.Event) (o Observation, isMark bool) {
	o.Unobserved, isMark = e.Unobserved()
	if isMark && json.Unmarshal(e.Field("paused"), &o.Paused) == nil {
		o.Usual, _ = stream.ParseSeconds(e.Field("usual")) // 0 is unknown
	}
	return o, isMark
}

// Mark returns the tick that tells of o from t on.
func (o Observation) Mark(t stream.Time) *stream.Event {
	e := o.Unobserved.Mark(t)
	if len(o.Paused) > 0 {
		paused, _ := json.Marshal(o.Paused) // strings always encode
		e.Extra = append(e.Extra, stream.Attr{Name: "paused", Value: paused}, stream.Attr{Name: "usual", Value: o.Usual.AppendSeconds(nil)})
	}
	return e
}

// Equal reports whether two marks say the same.
func (o Observation) Equal(other Observation) bool {
	return slices.Equal(o.Unobserved, other.Unobserved) && slices.Equal(o.Paused, other.Paused) && o.Usual == other.Usual
}

// Beside returns the Observation of a stream that has the records of two. A class is unobserved if any part of it is.
func (o Observation) Beside(other Observation) Observation {
	return Observation{union(o.Unobserved, other.Unobserved), union(o.Paused, other.Paused), max(o.Usual, other.Usual)}
}

func union(a, b stream.Unobserved) stream.Unobserved {
	both := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if a.All() && b.All() {
		return both
	}
	return slices.DeleteFunc(both, func(class string) bool { return class == stream.EveryClass })
}
