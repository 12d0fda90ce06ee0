package reduction

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

func init() {
	register(Reducer{
		Name: "INTEGRAL", takes: Numeric, Help: "each value times the seconds that it held, summed",
		overTime: shared[Tally]((*integral).result),
	})
	register(Reducer{
		Name: "SPANAVG", takes: Numeric, Help: "the mean over the whole span, where absence counts as 0",
		overTime: shared[Tally](func(a *integral, span *Span) value.Value { return a.meanOver(span.Observed) }),
	})
	register(Reducer{
		Name: "PAVG", takes: Numeric, Help: "the mean over the time for which there was a value",
		overTime: shared[Tally](func(a *integral, _ *Span) value.Value { return a.meanOver(a.length) }),
	})
}

type integral struct {
	area   number.Sum
	length stream.Time
	// last stands in for a mean over no time.
	last    number.Number
	started bool
}

// HasIntegral reports whether the state of a PAVG has a result, without working that out.
func HasIntegral(state Tally) bool { return state.(*integral).started }

func (a *integral) Add(run *Run) {
	for i := range run.Stays {
		stay := &run.Stays[i]
		if stay.Kind != Numeric {
			continue
		}
		if stay.Length%stream.Second == 0 { // which keeps the area short
			a.area.Add(stay.Number, int64(stay.Length/stream.Second))
		} else {
			a.area.Add(stay.Number.Mul(number.Scaled(1, -6)), int64(stay.Length))
		}
		if stay.Length == 0 {
			a.last = stay.Number
		}
		a.length += stay.Length
		a.started = true
	}
}

func (a *integral) Merge(later Tally) {
	if other := later.(*integral); other.started {
		a.area.Merge(&other.area)
		a.length += other.length
		a.last, a.started = other.last, true
	}
}

func (a *integral) Reset() { *a = integral{} }

func (a *integral) result(*Span) value.Value {
	if !a.started {
		return value.Value{}
	}
	return value.FromNumber(a.area.Total().Rounded())
}

func (a *integral) meanOver(length stream.Time) value.Value {
	switch {
	case !a.started:
		return value.Value{}
	case length == 0:
		return value.FromNumber(a.last)
	}
	return value.FromNumber(a.area.Total().Div(seconds(length)))
}
