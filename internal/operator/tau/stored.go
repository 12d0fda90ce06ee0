package tau

import (
	"cmp"
	"maps"
	"runtime"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// roomForBlocks bounds the memory for decoded blocks, which would otherwise grow with the number of classes.
const roomForBlocks = 256 << 20

// stored is the history in one of our databases.
type stored struct {
	view    *db.View
	query   Query
	scan    *pushdown
	sources map[string]*source // by class
	warn    fault.Warn
	holes   *Holes
	// declared is what a follower has told of its classes, as of declaredIn and for the time from followsFrom on.
	declared    map[string]header.Class
	declaredIn  *db.View
	followsFrom stream.Time
	// stopped has the classes that the stream has declared so.
	stopped []string
}

// Bounds covers all classes, so that choosing some does not move the window. It starts later
// if a chosen class was pruned. A follower goes by the chosen classes alone, whose commits it must not pass.
func (s *stored) Bounds() (first, last stream.Time, ok bool, err error) {
	first, last = stream.MaxTime, stream.MinTime
	for _, class := range s.view.Classes() {
		if info := s.view.Class(class); !s.query.Follow || s.query.wantsClass(class) {
			first, last, ok = min(first, info.First), max(last, info.Clock), true
		}
	}
	return max(first, s.view.KeptFrom(s.wanted())), last, ok, nil
}

func (s *stored) wanted() []string { return s.query.Among(s.view.Classes()) }

func (s *stored) play(w Window, out *output) (err error) {
	if err := s.warnOfWindow(w); err != nil {
		return err
	}
	marks, err := s.marksIn(w)
	if err != nil {
		return err
	}
	if s.scan, err = newPushdown(out, s.query); err != nil {
		return err
	}
	classes := s.wanted()
	// Decoding ahead costs memory for each class, so many classes get less of it.
	if bucket.IsURL(s.query.Dir) { // a block then waits for the network, and not for a core
		s.scan.Ahead = min(8, 32/max(1, len(classes)))
	} else {
		s.scan.Ahead = max(0, min(runtime.GOMAXPROCS(0)-1-s.query.BusyCores, 8, 16/max(1, len(classes))))
	}
	s.sources, s.scan.Room = map[string]*source{}, roomForBlocks/max(1, len(classes))
	if s.query.Follow { // the follower writes the deltas
		s.scan.Ticks = true
		return s.writeCheckpoint(classes, w)
	}
	classes = s.servePartners(classes, w)
	s.scan.From, s.scan.To, s.scan.Unordered = &w.From, &w.To, w.From == w.To
	var cuts []stream.Time
	for _, m := range marks {
		cuts = append(cuts, m.at+1)
	}
	s.scan.Horizon = flow.CutAt(flow.HorizonOf(out.typed), cuts...)
	s.scan.AnyOrder = flow.IgnoresOrder(out.typed)
	if out.direct() != nil && s.scan.Attr == nil {
		s.scan.TextFrom = &w.From
	}
	if err := s.writeCheckpoint(classes, w); err != nil {
		return err
	}
	for _, m := range marks { // each follows the deltas of its time
		if err := s.writeDeltas(w, min(m.at+1, w.To), out); err != nil {
			return err
		}
		if err := out.Write(m.Mark(m.at)); err != nil {
			return err
		}
	}
	return s.writeDeltas(w, w.To, out)
}

// writeDeltas writes the deltas of a window that are still to come before a time.
func (s *stored) writeDeltas(w Window, to stream.Time, out *output) error {
	if w.From == w.To {
		return nil
	}
	sources := slices.Collect(maps.Values(s.sources))
	if writer := out.direct(); writer != nil {
		return copyLines(sources, to, writer)
	}
	return s.giveEvents(sources, to)
}

// giveEvents lets a class go on to the end of a stretch, since the order within one does not matter.
func (s *stored) giveEvents(sources []*source, to stream.Time) error {
	stretchEnd := stream.MinTime
	return merge(sources, to, func(src *source, until stream.Time) error {
		if s.scan.Horizon != nil && src.next >= stretchEnd {
			stretchEnd = min(s.scan.Horizon(src.next), to)
		}
		return src.Each(max(until, stretchEnd), &s.scan.out.typer, s.scan)
	})
}

// copyLines gathers the sources' lines into pieces so large that the writer need not copy them again.
func copyLines(sources []*source, to stream.Time, writer *stream.Writer) error {
	const largePiece = 96 << 10
	var text []byte
	err := merge(sources, to, func(src *source, until stream.Time) (err error) {
		if text = src.AppendLines(text, until); len(text) >= largePiece {
			text, err = text[:0], writer.WriteLines(text)
		}
		return err
	})
	return cmp.Or(err, writer.WriteLines(text))
}

// writeCheckpoint adds the classes to the sources, and writes their state at the start of a window.
func (s *stored) writeCheckpoint(classes []string, w Window) error {
	var state flow.Snapshot
	for _, class := range classes {
		if err := s.seek(class, w.From, &state); err != nil {
			return err
		}
		if err := state.Write(w.Begin, &s.scan.out.typer.Keys, w.From == w.To && !s.query.Follow, checkpoint{s.scan}); err != nil {
			return err
		}
	}
	return nil
}

// seek adds a class to the sources, and takes a snapshot of it just before t.
func (s *stored) seek(class string, t stream.Time, state *flow.Snapshot) error {
	cursor, err := s.view.Restore(class, t, &s.scan.Scan, &s.scan.out.typer, state)
	s.sources[class] = &source{Cursor: cursor, class: class, rank: len(s.sources)}
	return err
}
