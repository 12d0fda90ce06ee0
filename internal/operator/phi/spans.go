package phi

import (
	"math"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// spans walks the half-open spans of a window.
type spans struct {
	grid operator.Grid // its Length is zero for one span

	number     int
	start, end stream.Time
	// known is start, except in an aligned first span, of which the input covers only a part.
	known stream.Time
}

func (s *spans) begin(t stream.Time, grid operator.Grid) {
	s.grid, s.start, s.known = grid, grid.Origin, t
	s.end = s.boundary(1)
}

func (s *spans) boundary(n int) stream.Time {
	if t := s.grid.At(n); s.grid.Length != (clock.Duration{}) && t < stream.MaxTime {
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
