package operator

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// SpanTicks writes the ticks that end an operator's spans. A live stream's first plain tick tells
// that the present is reached, so those of the spans before it wait until the input has had its own.
type SpanTicks struct {
	isReplaying bool
	// last is a plain tick for the latest span, and isOwed is set while that is held back.
	last   *stream.Event
	isOwed bool
	// stopped is the input's header.Stopped, until it has been passed on.
	stopped []stream.Attr
}

// Begin takes the input's begin line.
func (s *SpanTicks) Begin(begin *stream.Event) { s.isReplaying = begin.Live() }

// Write ends a span with a tick, which may be a mark.
func (s *SpanTicks) Write(tick *stream.Event, out flow.Sink) error {
	s.last, s.isOwed = &stream.Event{Time: tick.Time, Op: stream.Tick}, s.isReplaying
	if s.isReplaying && header.IsPresent(tick) {
		return nil
	}
	return out.Take(flow.Keyless(tick))
}

// Release takes a tick of the input, once the spans before it are written.
func (s *SpanTicks) Release(tick *stream.Event, out flow.Sink) error {
	if stopped := tick.Field(header.Stopped); stopped != nil {
		s.stopped = []stream.Attr{{Name: header.Stopped, Value: slices.Clone(stopped)}}
	}
	if !header.IsPresent(tick) {
		return nil
	}
	s.isReplaying = false
	if s.last == nil || !s.isOwed && s.stopped == nil {
		return nil
	}
	s.last.Extra, s.stopped, s.isOwed = s.stopped, nil, false
	return out.Take(flow.Keyless(s.last))
}
