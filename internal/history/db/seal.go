package db

import (
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/deltapipe/deltapipe/stream"
)

// frameText is the text in one zstd frame. Readers decode frames side by side,
// and hold a few of them.
const frameText = 1 << 20

var packer = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*frameText))
})

// A sealer writes one sealed file. Its first error sticks, and finish returns it.
type sealer struct {
	disk  Disk
	path  string
	index sealedIndex

	text, frame []byte
	position    int64
	err         error
}

func newSealer(disk Disk, path, class string, number int, begin stream.Time) *sealer {
	return &sealer{disk: disk, path: path, index: sealedIndex{class, segment{Number: number, Begin: begin}}}
}

// Write adds whole lines.
func (s *sealer) Write(lines []byte) (int, error) {
	s.index.Length += int64(len(lines))
	if s.text = append(s.text, lines...); len(s.text) >= frameText {
		s.cut()
	}
	return len(lines), s.err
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
	encoder, err := packer()
	if s.err = err; err != nil {
		return
	}
	s.frame = encoder.EncodeAll(s.text, s.frame[:0])
	s.index.Blocks = append(s.index.Blocks, block{Text: int64(len(s.text)), Packed: int64(len(s.frame)), CRC: checksum(s.frame)})
	s.store(s.frame)
	s.text = s.text[:0]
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
