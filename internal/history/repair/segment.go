package repair

import (
	"bytes"
	"errors"
	"iter"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/stream"
)

// A salvage is what can still be read of one segment.
type salvage struct {
	damage     *segment.Damage
	checkpoint []byte // nil unless it is whole
	deltas     []byte // from their start up to the first damage
	complete   bool   // no delta is lost
}

func salvageSegment(log classlog.Log, number int) (s salvage, err error) {
	r, err := log.Segment(number)
	if errors.As(err, &s.damage) {
		if s.damage.Missing || s.damage.Foreign {
			return s, nil
		}
		text, _, err := segment.Salvage(log.Files, log.SegmentFile(number))
		if fitsBetween(text, s.damage.From, s.damage.To) {
			s.split(text, log.Name)
		}
		return s, err
	} else if err != nil {
		return s, err
	}
	defer r.Close()
	s.complete = true
	checkpointWhole := true
	var scratch segment.Buffer
	for _, b := range r.Placed() {
		text, err := r.Read(b, &scratch)
		switch {
		case err != nil && !errors.As(err, &s.damage):
			return s, err
		case b.Offset < r.Checkpoint:
			s.checkpoint, checkpointWhole = append(s.checkpoint, text...), checkpointWhole && err == nil
		case b.Offset >= r.Length:
		case s.complete && err == nil:
			s.deltas = append(s.deltas, text...)
		default:
			s.complete = false
		}
	}
	if !checkpointWhole {
		s.checkpoint = nil
	}
	return s, nil
}

// fitsBetween reports whether text that no index vouches for has the times of a segment. Those may be cut to whole seconds.
func fitsBetween(text []byte, begin, end stream.Time) bool {
	isAbout := func(t, listed stream.Time) bool { return listed <= t && t < listed+stream.Second }
	first, _, _ := stream.Peek(text)
	last, op := first, stream.Begin
	for line := range bytes.Lines(text) {
		if t, lineOp, ok := stream.Peek(line); ok {
			last, op = t, lineOp
		}
	}
	return isAbout(first, begin) && (isAbout(last, end) || last < end && op != stream.End)
}

// eachLine gives the offset at which each line ends, and its event, which is nil if the line is bad.
func eachLine(text []byte) iter.Seq2[int, *stream.Event] {
	return func(yield func(int, *stream.Event) bool) {
		var decoder stream.Decoder
		offset := 0
		for line := range bytes.Lines(text) {
			e, err := decoder.Decode(line)
			if err != nil {
				e = nil
			}
			offset += len(line)
			if !yield(offset, e) {
				return
			}
		}
	}
}

// split tells the parts of a segment's text apart by their lines. Text of another class is of no use.
func (s *salvage) split(text []byte, class string) {
	start, end := -1, 0
	for offset, e := range eachLine(text) {
		if e == nil || text[offset-1] != '\n' {
			break
		}
		if of, _ := stream.SplitKey(e.Key); e.Op.HasKey() && of != class {
			return
		}
		if start < 0 && e.Op > stream.State {
			start = end
		}
		if e.Op == stream.End {
			s.complete = true
			break
		}
		end = offset
	}
	if start > 0 {
		s.checkpoint, s.deltas = text[:start], text[start:end]
	}
}

// wholeInstants returns deltas without their last instant, unless a tick shows that it is whole.
func wholeInstants(deltas []byte) []byte {
	whole, offset, clock := 0, 0, stream.MinTime
	for line := range bytes.Lines(deltas) {
		t, op, _ := stream.Peek(line)
		if t > clock {
			whole, clock = offset, t
		}
		offset += len(line)
		if op == stream.Tick {
			whole = offset
		}
	}
	return deltas[:whole]
}
