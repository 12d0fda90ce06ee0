// Package trail lets the log give a record's successive updates as one, to a reader in the same
// process that has no use for the states in between. The joined update has the time of the first,
// and the last value of each attribute. Earlier numbers can come along, summed up, without ever being spelled or parsed.
package trail

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/stream"
)

// A Trail sums up the numbers that one attribute was set to in a joined update.
type Trail struct {
	Name string
	// First is the first of them. It is given apart, since only the reader knows whether it is a change.
	First   []byte
	FirstAt stream.Time

	// The rest is about the Count changes that follow, from one time through another.
	// Its integers are to be multiplied by ten to the power of Exponent.
	Count, Exponent   int32
	From              stream.Time
	Last, Least, Most Sample
	Sum               number.Wide
	// Weighted adds up each number times the microseconds until the next.
	Weighted number.Wide
}

// A Sample is a number, and the first time at which it was set.
type Sample struct {
	Number int64
	At     stream.Time
}

// Summarise fills in the changes after the first number, of which there must be one or more.
func (t *Trail) Summarise(numbers []int64, times []stream.Time) {
	var sum, weighted number.Wide
	first := Sample{numbers[0], times[0]}
	last, least, most := first, first, first
	for i, at := range times[:len(numbers)] {
		next := Sample{numbers[i], at}
		sum, weighted, last = sum.Plus(next.Number, 1), weighted.Plus(last.Number, int64(at-last.At)), next
		if next.Number < least.Number {
			least = next
		}
		if next.Number > most.Number {
			most = next
		}
	}
	t.Count, t.From, t.Last, t.Least, t.Most, t.Sum, t.Weighted = int32(len(numbers)), first.At, last, least, most, sum, weighted
}

// A Need is how much a reader must see of the values of one attribute.
type Need uint8

// The needs, from least to most.
const (
	Last    Need = iota
	Summary      // as a Trail, or else each in an update of its own
	Each
)

// A Joining says which updates may be joined. The zero value allows all, and is for a reader of
// the state at the end. Its functions may be called from any goroutine.
type Joining struct {
	Need func(name string) Need
	// Until returns the first time whose updates must stay apart from one at t.
	Until func(t stream.Time) stream.Time
	// Latest is where the log leaves the trails, since an event has no room for them.
	Latest *Update
}

// An Update is a joined one. Its trails are valid as long as its event is.
type Update struct {
	Event  *stream.Event
	Trails []Trail
}

// Of returns the trail of an attribute in e, or nil.
func (u *Update) Of(e *stream.Event, name string) *Trail {
	for i := 0; e == u.Event && i < len(u.Trails); i++ {
		if u.Trails[i].Name == name {
			return &u.Trails[i]
		}
	}
	return nil
}

// Except returns a Joining that also keeps apart the updates of some attributes.
func (j Joining) Except(apart func(name string) bool) *Joining {
	need := j.Need
	j.Need = func(name string) Need {
		if apart(name) {
			return Each
		}
		return need(name)
	}
	return &j
}

// CutAt returns a Joining that also keeps the updates before a time apart from the later ones.
func (j Joining) CutAt(cut stream.Time) *Joining {
	until := j.Until
	j.Until = func(t stream.Time) stream.Time {
		if t < cut {
			return cut
		}
		return until(t)
	}
	return &j
}
