package operator

import (
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// MostSpans limits the spans of one stream. More are a slip, such as 1ms for 1mo, and would fill a disk.
const MostSpans = 10_000_000

// PerFlag is for an operator that only ever creates records, which would otherwise pile up.
var PerFlag = Flag{Name: "per", Kind: Text, Usage: "make the records the results of calendar spans of `DURATION`, so that psi counts each span's"}

// Per returns the output for an operator with PerFlag.
func Per(call Call, out flow.Sink) (flow.Sink, error) {
	if !call.Has(PerFlag.Name) {
		return out, nil
	}
	length, err := clock.ParseDuration(call.Value(PerFlag.Name))
	return &spanner{out: out, grid: Grid{Length: length}}, err
}

// PerMemory returns the Memory of an operator with PerFlag, which finds its records by comparing instants.
func PerMemory(call Call) Memory {
	length, err := clock.ParseDuration(call.Value(PerFlag.Name))
	if err != nil { // it is not given, or Per reports it
		return Memory{IsBounded: true, Lengths: []clock.Duration{JustBefore}, OnlyAdds: true}
	}
	return Memory{IsBounded: true, Lengths: []clock.Duration{length, JustBefore}, Grid: func(begin *stream.Event) (Grid, error) {
		zone, err := clock.ChooseZone("", begin.Zone())
		if err != nil {
			return Grid{}, err
		}
		return AlignedGrid(begin.Time, length, zone), nil
	}}
}

// A spanner dates each record with the start of its span, and deletes it when the next span starts.
// As in phi, a span that nobody observed has no results.
type spanner struct {
	out  flow.Sink
	grid Grid

	number     int
	start, end stream.Time
	// isOpen is set once the span's line is written, and keys then has its records, by their numbers.
	isOpen bool
	keys   []string

	// unobserved holds from the time since. isSeen is set if an earlier part of the span was observed.
	unobserved       stream.Unobserved
	since            stream.Time
	isSeen, isMarked bool
	ticks            SpanTicks
	builder          flow.Builder
}

func (s *spanner) Take(e *flow.Event) error {
	if e.Op == stream.Begin {
		return s.begin(e)
	}
	if e.Time >= s.end && s.grid.Index(e.Time)-s.number > MostSpans {
		return fault.Usage("--per makes over %d spans by %s; lengthen the span or shorten the window", MostSpans, clock.Format(e.Time, s.grid.Zone))
	}
	for e.Time > s.end || e.Time == s.end && e.Op != stream.End && s.end < stream.MaxTime {
		if err := s.close(s.end); err != nil {
			return err
		}
		s.number++
		s.start, s.end = s.end, s.grid.At(s.number+1)
	}
	switch e.Op {
	case stream.Tick:
		if unobserved, isMark := e.Line().Unobserved(); isMark {
			s.passTo(e.Time)
			s.unobserved = unobserved
		}
		return s.ticks.Release(e.Line(), s.out)
	case stream.End:
		if err := s.close(e.Time); err != nil {
			return err
		}
		return s.out.Take(e)
	}
	if err := s.open(); err != nil {
		return err
	}
	dated := s.builder.Start(s.start, stream.Create, flow.ID(len(s.keys)), e.Key)
	for i := range e.Set {
		s.builder.Add(e.Set[i].Name, e.Set[i].Last())
	}
	s.keys = append(s.keys, e.Key)
	return s.out.Take(dated)
}

func (s *spanner) begin(e *flow.Event) error {
	zone, err := clock.ChooseZone("", e.Line().Zone())
	if err != nil {
		return err
	}
	s.ticks.Begin(e.Line())
	s.grid = AlignedGrid(e.Time, s.grid.Length, zone)
	s.start, s.end, s.since = s.grid.At(0), s.grid.At(1), e.Time
	return s.out.Take(&flow.Event{Time: s.start, Op: stream.Begin, Extra: e.Extra})
}

func (s *spanner) passTo(t stream.Time) {
	s.isSeen = s.isSeen || t > s.since && !s.unobserved.All()
	s.since = t
}

func (s *spanner) open() error {
	if s.isOpen {
		return nil
	}
	s.isOpen = true
	s.ticks.last = nil // no tick may come amid a span
	if err := s.out.Take(&flow.Event{Time: s.start, Op: stream.Span}); err != nil {
		return err
	}
	for id, key := range s.keys {
		if err := s.out.Take(s.builder.Start(s.start, stream.Delete, flow.ID(id), key)); err != nil {
			return err
		}
	}
	s.keys = s.keys[:0]
	return nil
}

// close ends the span's lines with a tick, which is a mark if the span before was otherwise observed.
func (s *spanner) close(at stream.Time) error {
	s.passTo(at)
	if s.isSeen {
		if err := s.open(); err != nil {
			return err
		}
	}
	tick := &stream.Event{Time: s.start, Op: stream.Tick}
	if isUnobserved := !s.isOpen && s.unobserved.All(); isUnobserved && !s.isMarked {
		tick, s.isMarked = s.unobserved.Mark(s.start), true
	} else if s.isOpen && s.isMarked {
		tick, s.isMarked = stream.Unobserved{}.Mark(s.start), false
	}
	s.isOpen, s.isSeen = false, false
	return s.ticks.Write(tick, s.out)
}
