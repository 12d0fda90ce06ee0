package phi

import (
	"cmp"
	"math"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// mostOverlap limits the spans that are open at once, since each takes memory for every record.
const mostOverlap = 100_000

// checkCount refuses to go on to a time that lies too many spans ahead.
func (o *reducer) checkCount(t stream.Time) error {
	count := o.grid.Index(t)
	if o.isLive { // it may run for ever
		count -= o.step.number
	}
	if count <= operator.MostSpans {
		return nil
	}
	return fault.Usage("a span every %s makes %d spans by %s, and the limit is %d; lengthen the span or shorten the window",
		cmp.Or(o.options.Every, o.options.Duration), count, clock.Format(t, o.grid.Zone), operator.MostSpans)
}

// parseSpans returns the time from the start of one span to that of the next,
// which is zero for one span, and how many such steps make a span.
func parseSpans(options Options) (step clock.Duration, overlap int, err error) {
	switch {
	case options.Duration == "all" && (options.Every != "" || options.Whole):
		return step, 0, fault.Usage("--every and --whole need spans of a set length, and all is just the window; write one, as in: phi d7 --every d1")
	case options.Duration == "all":
		return step, 1, nil
	case strings.Contains(options.Duration, ","):
		return step, 0, fault.At(options.Duration, 0, "the length of a span comes first, as in: phi h1 %s", options.Duration)
	}
	length, err := clock.ParseDuration(options.Duration)
	if err != nil || options.Every == "" {
		return length, 1, err
	}
	if step, err = clock.ParseDuration(options.Every); err != nil {
		return step, 0, err
	}
	if step.Months == 0 && step.Days == 0 { // steps that ignore the calendar cannot end on its days
		length.Days, length.Fixed = 0, length.Fixed+stream.Time(length.Days)*clock.Day
	}
	switch {
	case step.Months > 0:
		overlap = length.Months / step.Months
	case step.Days > 0:
		overlap = length.Days / step.Days
	default:
		overlap = int(min(length.Fixed/step.Fixed, mostOverlap+1))
	}
	if overlap > mostOverlap {
		return step, 0, fault.Usage("more than %d spans of %s would be open at once; make --every longer than %s", mostOverlap, options.Duration, options.Every)
	}
	if length != (clock.Duration{Months: overlap * step.Months, Days: overlap * step.Days, Fixed: stream.Time(overlap) * step.Fixed}) {
		return step, 0, fault.Usage("the span %s is not a multiple of --every %s; write both in one unit, as in: phi d30 --every d1", options.Duration, options.Every)
	}
	return step, overlap, nil
}

// A stretch is a half-open range of time.
type stretch struct {
	number     int
	start, end stream.Time
	// known is start, except in an aligned first stretch, of which the input covers only a part.
	known stream.Time
}

// isOver reports whether e shows that a later stretch exists.
func (s *stretch) isOver(e *flow.Event) bool {
	return e.Time > s.end || e.Time == s.end && e.Op != stream.End
}

// A piece is a step, or with --fold the part of one that has a single calendar value.
type piece struct {
	stretch
	step int
	slot slot
	// continues is set if the piece before it has the same slot.
	continues bool
}

// A timeline walks the steps of a window, and their pieces. A step runs from the
// start of one span to that of the next, so without --every it is a span.
type timeline struct {
	grid  operator.Grid // its Length is zero for one span
	fold  fold
	step  stretch
	piece piece
}

func (l *timeline) begin(t stream.Time, grid operator.Grid) {
	l.grid = grid
	l.step = stretch{start: grid.Origin, known: t, end: l.boundary(1)}
	l.piece = piece{stretch: l.step}
	if l.fold != nil {
		l.piece.start = t
		l.piece.slot, l.piece.end = l.fold.visit(t, l.step.end, grid.Zone)
	}
}

func (l *timeline) boundary(n int) stream.Time {
	if t := l.grid.At(n); l.grid.Length != (clock.Duration{}) && t < stream.MaxTime {
		return t
	}
	return math.MaxInt64
}

// pieceEnd returns the end of the piece that has t. It reads nothing that changes after begin.
func (l *timeline) pieceEnd(t stream.Time) stream.Time {
	end := stream.Time(math.MaxInt64)
	if l.grid.Length != (clock.Duration{}) {
		end = l.boundary(l.grid.Index(t + 1))
	}
	if l.fold != nil {
		_, end = l.fold.visit(t, end, l.grid.Zone)
	}
	return end
}

func (l *timeline) next() {
	last := l.piece
	if last.end == l.step.end {
		l.step = stretch{number: l.step.number + 1, start: last.end, known: last.end, end: l.boundary(l.step.number + 2)}
	}
	l.piece = piece{stretch: stretch{number: last.number + 1, start: last.end, known: last.end, end: l.step.end}, step: l.step.number}
	if l.fold != nil {
		l.piece.slot, l.piece.end = l.fold.visit(last.end, l.step.end, l.grid.Zone)
	}
	l.piece.continues = l.piece.slot == last.slot
}
