package mu

import (
	"fmt"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// ThroughDefinition describes "mu --through TIME -", which is a filter, for the plans that have it.
var ThroughDefinition = operator.Definition{
	Name: "mu",
	New: func(call operator.Call, env operator.Env) (op operator.Operator, err error) {
		last, err := clock.Parse(call.Value("through"), time.UTC, clock.Now())
		op.Sink, op.Paths = Through(last, env.Out), &operator.Paths{KeepsRest: true}
		op.Relays = true // a plan's tau stops at that time too
		return op, err
	},
}

// Through returns a sink that ends a stream at last as tau ends one without a
// TO: with the lines at last, a tick and the end. It drops later lines.
func Through(last stream.Time, out stream.Sink) stream.Sink {
	return stream.SinkFunc(func(e *stream.Event) error {
		switch {
		case e.Op == stream.Begin && e.Time > last:
			return fmt.Errorf("the stream begins at %v, which is after --through %v", e.Time, last)
		case e.Op == stream.End:
			if err := out.Write(&stream.Event{Time: last, Op: stream.Tick}); err != nil {
				return err
			}
			return out.Write(&stream.Event{Time: last, Op: stream.End})
		case e.Time > last:
			return nil
		}
		return out.Write(e)
	})
}
