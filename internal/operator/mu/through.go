package mu

import (
	"fmt"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// ThroughDefinition describes "mu --through TIME -", which is a filter, for the plans that have it.
var ThroughDefinition = operator.Definition{
	Name: "mu",
	New: func(call operator.Call, env operator.Env) (op operator.Operator, err error) {
		last, err := clock.Parse(call.Value("through"), time.UTC, clock.Now())
		op.Sink, op.Paths = flow.FromStream(Through(last, flow.ToStream(env.Out))), &operator.Paths{KeepsRest: true}
		return op, err
	},
}

// Through returns a sink that ends a stream at last as tau ends one without a
// TO: with the lines at last, a tick and the end. It drops later lines.
func Through(last stream.Time, out flow.Sink) flow.Sink { return &through{last, out} }

type through struct {
	last stream.Time
	out  flow.Sink
}

// Horizon lets no run reach past the last time.
func (t *through) Horizon() flow.Horizon { return flow.CutAt(flow.HorizonOf(t.out), t.last+1) }

func (t *through) IgnoresOrder() bool { return flow.IgnoresOrder(t.out) }

func (t *through) Take(e *flow.Event) error {
	switch {
	case e.Op == stream.Begin && e.Time > t.last:
		return fmt.Errorf("the stream begins at %v, which is after --through %v", e.Time, t.last)
	case e.Op == stream.End:
		if err := t.out.Take(&flow.Event{Time: t.last, Op: stream.Tick}); err != nil {
			return err
		}
		return t.out.Take(&flow.Event{Time: t.last, Op: stream.End})
	case e.Time > t.last:
		return nil
	}
	return t.out.Take(e)
}
