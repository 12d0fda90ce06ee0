package phi

import (
	"math"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// spans walks the half-open spans of a window.
type spans struct {
	length clock.Duration // zero for one span
	zone   *time.Location
	origin stream.Time

	number     int
	start, end stream.Time
	// known is start, except in an aligned first span, of which the input covers only a part.
	known stream.Time
}

func (s *spans) begin(t stream.Time, align bool, zone *time.Location) {
	s.zone, s.origin, s.known, s.end = zone, t, t, math.MaxInt64
	if s.length != (clock.Duration{}) {
		if align {
			s.origin = s.length.Align(t, zone)
		}
		s.end = s.boundary(1)
	}
	s.start = s.origin
}

// boundary counts from the origin, so that a short month does not move later ones.
func (s *spans) boundary(n int) stream.Time {
	if t := s.length.Add(s.origin, n, s.zone); t < stream.MaxTime {
		return t
	}
	return math.MaxInt64
}

// isOver reports whether e shows that a later span exists.
func (s *spans) isOver(e *stream.Event) bool {
	return e.Time > s.end || e.Time == s.end && e.Op != stream.End
}

func (s *spans) next() {
	s.number++
	s.start, s.known, s.end = s.end, s.end, s.boundary(s.number+1)
}
