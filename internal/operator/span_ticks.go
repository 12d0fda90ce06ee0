package operator

import (
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// SpanTicks writes the ticks that end an operator's spans. A live stream's first plain tick tells
// that the present is reached, so those of the spans before it wait until the input has had its own.
type SpanTicks struct {
	isReplaying bool
	held        *stream.Event
}

// Begin takes the input's begin line.
func (s *SpanTicks) Begin(begin *stream.Event) { s.isReplaying = begin.Live() }

// Write ends a span with a tick, which may be a mark.
func (s *SpanTicks) Write(tick *stream.Event, out flow.Sink) error {
	if s.isReplaying {
		s.held = &stream.Event{Time: tick.Time, Op: stream.Tick}
		if header.IsPresent(tick) {
			return nil
		}
	}
	return out.Take(flow.Keyless(tick))
}

// Release takes a tick of the input, once the spans before it are written.
func (s *SpanTicks) Release(tick *stream.Event, out flow.Sink) error {
	if !s.isReplaying || !header.IsPresent(tick) {
		return nil
	}
	s.isReplaying = false
	if s.held == nil {
		return nil
	}
	return out.Take(flow.Keyless(s.held))
}
