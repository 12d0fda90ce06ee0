package db

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/deltapipe/deltapipe/stream"
)

// A salvage is what can still be read of one segment.
type salvage struct {
	path       string // empty if the file is missing
	damage     *Damage
	checkpoint []byte // nil unless it is whole
	deltas     []byte // from their start up to the first damage
	complete   bool   // no delta is lost
}

func (v *View) salvage(class string, number int) (s salvage, err error) {
	opened, err := v.openAsCommitted(class, number) // the manifest on disk may be the damaged one
	if errors.Is(err, fs.ErrNotExist) {
		return salvage{damage: v.missing(class, number)}, nil
	} else if errors.As(err, &s.damage) {
		if s.damage.Reason == staleReason || s.damage.Reason == namesake || s.damage.Reason == misplaced {
			return salvage{path: s.damage.File, damage: s.damage}, nil
		}
		file, _ := parseSegmentName(filepath.Base(s.damage.File))
		text, _, err := readUnlisted(v.classDir(class), file)
		s.path = s.damage.File
		if fitsBetween(text, s.damage.From, s.damage.To) {
			s.split(text, class)
		}
		return s, err
	} else if err != nil {
		return s, err
	}
	defer opened.close()
	s.path, s.complete = opened.file.Name(), true
	checkpointWhole := true
	var scratch buffer
	for _, b := range opened.placedBlocks() {
		text, err := opened.read(b, &scratch)
		if err != nil && !errors.As(err, &s.damage) {
			return s, err
		}
		if b.offset < opened.Checkpoint {
			s.checkpoint, checkpointWhole = append(s.checkpoint, text...), checkpointWhole && err == nil
		} else if b.offset < opened.Length {
			if s.complete = s.complete && err == nil; s.complete {
				s.deltas = append(s.deltas, text...)
			}
		}
	}
	if !checkpointWhole {
		s.checkpoint = nil
	}
	return s, nil
}

// fitsBetween reports whether text that no index vouches for has the times of a segment. Those may be cut to whole seconds.
func fitsBetween(text []byte, begin, until stream.Time) bool {
	isAbout := func(t, named stream.Time) bool { return named <= t && t < named+stream.Second }
	first, _, _ := stream.Peek(text)
	last, op := first, stream.Begin
	for line := range bytes.Lines(text) {
		if t, lineOp, ok := stream.Peek(line); ok {
			last, op = t, lineOp
		}
	}
	return isAbout(first, begin) && (isAbout(last, until) || last < until && op != stream.End)
}

// split tells the parts of a segment's text apart by their lines. Text of another class is of no use.
func (s *salvage) split(text []byte, class string) {
	var decoder stream.Decoder
	start, end := -1, 0
	for rest := text; len(rest) > 0; end = len(text) - len(rest) {
		var e *stream.Event
		var err error
		if e, rest, err = decoder.DecodeFirst(rest); err != nil {
			break
		}
		if of, _ := stream.SplitKey(e.Key); e.Op.HasKey() && of != class {
			return
		}
		if start < 0 && e.Op > stream.State {
			start = end
		}
		if s.complete = e.Op == stream.End; s.complete {
			break
		}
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
		if offset += len(line); op == stream.Tick {
			whole = offset
		}
	}
	return deltas[:whole]
}
