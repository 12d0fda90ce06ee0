package tau

import (
	"bytes"
	"runtime"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// stored is the history in one of our databases.
type stored struct {
	view    *db.View
	query   Query
	sources []*source
	warn    fault.Warn
	holes   *Holes
}

// A source is one class's log, at its next line.
type source struct {
	*db.Cursor
	class string
	next  stream.Time // noMore at the end of the view
}

const noMore = stream.MaxTime + 2

// Bounds covers all classes, so that choosing some does not move the
// window. It starts later only if a chosen class was pruned.
func (s *stored) Bounds() (first, last stream.Time, ok bool, err error) {
	first, last = stream.MaxTime, stream.MinTime
	for _, class := range s.view.Classes() {
		info := s.view.Class(class)
		first, last, ok = min(first, info.First), max(last, info.Clock), true
	}
	for _, class := range s.wanted() {
		if pruned := s.view.Class(class).Pruned; pruned != nil {
			first = max(first, pruned.Through+1, pruned.Before)
		}
	}
	return first, last, ok, nil
}

func (s *stored) wanted() []string {
	return slices.DeleteFunc(s.view.Classes(), func(class string) bool { return !s.query.wantsClass(class) })
}

func (s *stored) play(w Window, out output) error {
	s.warnOfUnknownClasses()
	s.warnOfWindow(w)
	classes := s.wanted()
	// Decoding ahead costs memory for each class, so many classes get less of it.
	ahead := min(runtime.GOMAXPROCS(0)-1, 4, 16/max(1, len(classes)))
	for _, class := range classes {
		cursor, state, err := s.view.Seek(class, w.From, ahead)
		if err != nil {
			return err
		}
		s.sources = append(s.sources, &source{Cursor: cursor, class: class})
		for _, key := range state.Keys() {
			if err := out.Write(&stream.Event{Time: w.Begin, Op: stream.State, Key: key, Set: state.Live[key].Attrs()}); err != nil {
				return err
			}
		}
	}
	if w.From == w.To {
		return nil
	}
	return s.merge(w.To, func(src *source, until stream.Time) error { return src.copyDeltas(until, out) })
}

// merge takes the sources' lines before to in time order, and at one time class by class.
// take moves one source past at least one line, and no line from until on.
func (s *stored) merge(to stream.Time, take func(src *source, until stream.Time) error) error {
	for _, src := range s.sources {
		if err := src.peek(); err != nil {
			return err
		}
	}
	for {
		var first *source
		until := to
		for _, src := range s.sources {
			switch {
			case first == nil:
				first = src
			case src.next < first.next:
				first, until = src, min(until, first.next)
			default:
				until = min(until, src.next+1)
			}
		}
		if first == nil || first.next >= to {
			return nil
		}
		if err := take(first, until); err != nil {
			return err
		}
		if err := first.peek(); err != nil {
			return err
		}
	}
}

func (src *source) peek() error {
	lines, err := src.Lines()
	if src.next = noMore; len(lines) > 0 {
		src.next, _, _ = stream.Peek(lines)
	}
	return err
}

// copyDeltas passes on stored lines unparsed. It drops their ticks, which only
// record polls, so that an instant is all that happened at one time.
func (src *source) copyDeltas(until stream.Time, out output) error {
	lines, err := src.Lines()
	if err != nil {
		return err
	}
	end, tick := 0, 0
	for end < len(lines) {
		t, op, _ := stream.Peek(lines[end:])
		if t >= until {
			break
		}
		length := bytes.IndexByte(lines[end:], '\n') + 1
		if op == stream.Tick {
			tick = length
			break
		}
		end += length
	}
	src.Skip(end + tick)
	return out.WriteLines(lines[:end])
}
