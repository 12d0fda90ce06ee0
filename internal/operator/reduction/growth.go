package reduction

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func init() {
	register(Reducer{
		Name: "INC", takes: Numeric, Counts: true, Help: "the last value minus the one before the span",
		overTime: shared[Tally](func(g *growth, _ *Span) value.Value { return g.result(g.Increase) }),
	})
	register(Reducer{
		Name: "GROWTH", takes: Numeric, Counts: true, Restarts: true, Help: "how much a counter grew, which may restart from zero",
		overTime: shared[Tally](func(g *growth, _ *Span) value.Value { return g.result(g.Growth) }),
	})
	register(Reducer{
		Name: "RATE", takes: Numeric, Counts: true, Restarts: true, Help: "GROWTH per second",
		overTime: shared[Tally]((*growth).rate),
	})
}

type growth struct {
	Moves
	started bool
}

func (g *growth) Add(run *Run) {
	g.add(&run.Moves)
	g.started = g.started || slices.ContainsFunc(run.Stays, func(s Stay) bool { return s.Kind == Numeric })
}

func (g *growth) Merge(later Tally) {
	other := later.(*growth)
	g.add(&other.Moves)
	g.started = g.started || other.started
}

func (g *growth) Reset() { *g = growth{} }

func (g *growth) result(n number.Number) value.Value {
	if !g.started {
		return value.Value{}
	}
	return value.FromNumber(n.Rounded())
}

func (g *growth) rate(span *Span) value.Value {
	if span.Polled == 0 {
		return value.Value{}
	}
	return g.result(g.Growth.Sub(g.Unseen).Div(seconds(span.Polled)))
}
