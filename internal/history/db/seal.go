package db

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/stream"
)

// frameText is the text in one zstd frame. Readers decode frames side by side,
// and hold a few of them.
const frameText = 1 << 20

var packer = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*frameText))
})

var encoders = sync.Pool{New: func() any { return &column.Encoder{} }}

// A sealer writes one sealed file. Its first error sticks, and finish returns it.
type sealer struct {
	disk   Disk
	format Format
	path   string
	index  sealedIndex

	text, frame []byte
	lines       int // in text, for a block of columns
	position    int64
	err         error
}

func newSealer(disk Disk, format Format, path, class string, number int, begin stream.Time) *sealer {
	s := &sealer{disk: disk, format: format, path: path, index: sealedIndex{Class: class, segment: segment{Number: number, Begin: begin}}}
	if format == ColumnFormat {
		s.index.Version = indexVersion
	}
	return s
}

// Write adds whole lines.
func (s *sealer) Write(lines []byte) (int, error) {
	s.index.Length += int64(len(lines))
	if s.format == RowFormat {
		if s.text = append(s.text, lines...); len(s.text) >= frameText {
			s.cut()
		}
		return len(lines), s.err
	}
	for line := range bytes.Lines(lines) {
		if s.text, s.lines = append(s.text, line...), s.lines+1; len(s.text) >= column.FullText || s.lines == column.MostLines {
			s.cut()
		}
	}
	return len(lines), s.err
}

// copy writes the whole file, with the text of another segment.
func (s *sealer) copy(source *openedSegment) error {
	s.index.Revision = source.Revision
	s.text = make([]byte, 0, min(source.Length, column.FullText+64<<10))
	err := source.eachBlock(func(b blockAt, text []byte) error {
		if b.offset >= source.Length { // the end line of a sealed one
			return nil
		}
		_, err := s.Write(text)
		if b.offset+b.Text == source.Checkpoint {
			s.endCheckpoint()
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.finish(source.Last)
}

// endCheckpoint gives the checkpoint frames of its own, which a reader that is passing through skips.
func (s *sealer) endCheckpoint() {
	s.cut()
	s.index.Checkpoint = s.index.Length
}

func (s *sealer) cut() {
	if len(s.text) == 0 || s.err != nil {
		return
	}
	b := block{Text: int64(len(s.text))}
	if s.format == ColumnFormat {
		encoder := encoders.Get().(*column.Encoder)
		defer encoders.Put(encoder)
		s.frame = encoder.Encode(s.text)
		b.Encoding = column.EncodingOf(s.frame)
		b.First, _, _ = stream.Peek(s.text)
		b.Last, _, _ = stream.Peek(s.text[bytes.LastIndexByte(s.text[:len(s.text)-1], '\n')+1:])
	} else {
		encoder, err := packer()
		if s.err = err; err != nil {
			return
		}
		s.frame = encoder.EncodeAll(s.text, s.frame[:0])
	}
	b.Packed, b.CRC = int64(len(s.frame)), checksum(s.frame)
	s.index.Blocks, s.text, s.lines = append(s.index.Blocks, b), s.text[:0], 0
	s.store(s.frame)
}

func (s *sealer) store(data []byte) {
	if s.err == nil {
		s.err = s.disk.WriteAt(s.path, s.position, data)
		s.position += int64(len(data))
	}
}

// finish adds an end line, so that the file is a whole stream, and the index.
func (s *sealer) finish(last stream.Time) error {
	s.cut()
	s.index.Last = last
	s.text, _ = stream.AppendLine(s.text, &stream.Event{Time: last, Op: stream.End}) // too short to fail
	s.cut()
	frame, err := s.index.frame()
	if err != nil {
		return err
	}
	if s.store(frame); s.err != nil {
		return s.err
	}
	return s.disk.Sync(s.path)
}
