package alert

import (
	"context"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// An input shows a window to the operators as a live stream, which has reached the window's last time.
// What they write at its end, such as a span that is not over, is then no result.
type input struct {
	ctx     context.Context
	out     flow.Sink
	through stream.Time
	// ticks are the commits still to come, for operators to which each is an instant.
	// Otherwise only those at which a run had happened to end would be.
	ticks  []stream.Time
	result *result
}

func (in *input) Horizon() flow.Horizon {
	if len(in.ticks) > 0 {
		return nil
	}
	return flow.HorizonOf(in.out)
}

func (in *input) IgnoresOrder() bool { return flow.IgnoresOrder(in.out) }

func (in *input) Take(e *flow.Event) error {
	if err := in.ctx.Err(); err != nil {
		return err
	}
	for ; len(in.ticks) > 0 && in.ticks[0] < e.Time; in.ticks = in.ticks[1:] {
		if err := in.out.Take(&flow.Event{Time: in.ticks[0], Op: stream.Tick}); err != nil {
			return err
		}
	}
	switch {
	case e.Op == stream.End:
		return in.end()
	case e.Op == stream.Begin && !in.result.waitsForEnd:
		begin := stream.NewBegin(e.Time, "", true)
		begin.Extra = slices.Concat(e.Extra, begin.Extra)
		return in.out.Take(flow.Keyless(begin))
	}
	return in.out.Take(e)
}

func (in *input) end() error {
	end := &flow.Event{Time: in.through, Op: stream.End}
	if err := in.out.Take(&flow.Event{Time: in.through, Op: stream.Tick}); err != nil {
		return err
	}
	if in.result.waitsForEnd {
		return in.out.Take(end)
	}
	in.result.isClosed = true
	_ = in.out.Take(end) // which only lets the operators clean up
	return nil
}
