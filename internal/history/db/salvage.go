package db

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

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
	opened, err := v.open(class, number)
	if damage, ok := errors.AsType[*Damage](err); ok {
		s.damage = damage
		data, err := os.ReadFile(damage.File)
		if err == nil {
			s.path = damage.File
			s.split(wholeFrames(data), class)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
		return s, nil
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

// wholeFrames decodes a sealed file without its index, up to the first frame that fails its own checksum.
func wholeFrames(data []byte) (text []byte) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(4*stream.MaxLine))
	if err != nil {
		return nil
	}
	defer decoder.Close()
	for {
		size := frameSize(data)
		frame, err := decoder.DecodeAll(data[:size], nil)
		if size == 0 || err != nil {
			return text
		}
		text, data = append(text, frame...), data[size:]
	}
}

// frameSize walks the blocks of the zstd frame at the start of data (RFC 8878). It returns 0 if there is none.
func frameSize(data []byte) int {
	var header zstd.Header
	if header.Decode(data) != nil || header.Skippable || !header.HasCheckSum {
		return 0
	}
	for at := header.HeaderSize; at+3 <= len(data); {
		bits := int(data[at]) | int(data[at+1])<<8 | int(data[at+2])<<16
		last, repeated, size := bits&1 == 1, bits>>1&3 == 1, bits>>3
		if repeated {
			size = 1
		}
		if at += 3 + size; last && at+4 <= len(data) {
			return at + 4
		} else if last {
			break
		}
	}
	return 0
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

// moveAside keeps a copy of a damaged file, whose place is about to be taken.
func (w *Writer) moveAside(path string, repair string) (string, error) {
	relative, err := filepath.Rel(w.dir, path)
	if err != nil {
		return "", err
	}
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }() // it was only read
	aside := filepath.Join(w.dir, asideDir, repair, relative)
	if err := w.disk.Mkdir(filepath.Dir(aside)); err != nil {
		return "", err
	}
	if err := w.copyFile(source, aside); err != nil {
		return "", err
	}
	for dir := aside; dir != filepath.Clean(w.dir); {
		dir = filepath.Dir(dir)
		if err := w.disk.Sync(dir); err != nil {
			return "", err
		}
	}
	return aside, nil
}
