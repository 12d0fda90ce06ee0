package segment

import (
	"bytes"
	"sync"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

var encoders = sync.Pool{New: func() any { return &column.Encoder{} }}

// A Sealer writes one sealed file. Its first error sticks.
type Sealer struct {
	disk        vfs.Disk
	name, class string
	info        Info

	text     []byte
	lines    int // in text
	position int64
	err      error
}

// NewSealer starts the file of a segment that has the Number, Begin and Revision of info.
func NewSealer(disk vfs.Disk, name, class string, info Info) *Sealer {
	return &Sealer{disk: disk, name: name, class: class, info: Info{Number: info.Number, Begin: info.Begin, Revision: info.Revision}}
}

// Write adds whole lines.
func (s *Sealer) Write(lines []byte) (int, error) {
	s.info.Length += int64(len(lines))
	for line := range bytes.Lines(lines) {
		s.text = append(s.text, line...)
		s.lines++
		if len(s.text) >= column.FullText || s.lines == column.MostLines {
			s.cut()
		}
	}
	return len(lines), s.err
}

// Append adds the deltas of another segment, after its checkpoint if the file has none yet.
func (s *Sealer) Append(source *Reader) error {
	if s.info.Length == 0 {
		s.text = make([]byte, 0, min(source.Length, column.FullText+64<<10))
		if err := source.WriteText(s, 0, source.Checkpoint); err != nil {
			return err
		}
		s.EndCheckpoint()
	}
	return source.WriteText(s, source.Checkpoint, source.Length)
}

// EndCheckpoint gives the checkpoint blocks of its own, which a reader that is passing through skips.
func (s *Sealer) EndCheckpoint() {
	s.cut()
	s.info.Checkpoint = s.info.Length
}

func (s *Sealer) cut() {
	if len(s.text) == 0 || s.err != nil {
		return
	}
	encoder := encoders.Get().(*column.Encoder)
	defer encoders.Put(encoder)
	packed := encoder.Encode(s.text)
	b := Block{Text: int64(len(s.text)), Packed: int64(len(packed)), CRC: Checksum(packed), Encoding: column.EncodingOf(packed)}
	b.First, _, _ = stream.Peek(s.text)
	b.Last, _, _ = stream.Peek(s.text[bytes.LastIndexByte(s.text[:len(s.text)-1], '\n')+1:])
	s.info.Blocks, s.text, s.lines = append(s.info.Blocks, b), s.text[:0], 0
	s.err = s.disk.WriteAt(s.name, s.position, packed)
	s.position += b.Packed
}

// Finish adds an end line, so that the file is a whole stream, and the index. It syncs the file, and returns its size.
func (s *Sealer) Finish(last stream.Time) (int64, error) {
	s.cut()
	s.info.Last = last
	s.text, _ = stream.AppendLine(s.text, &stream.Event{Time: last, Op: stream.End}) // too short to fail
	s.cut()
	if s.err != nil {
		return 0, s.err
	}
	return writeIndex(s.disk, s.name, s.position, s.class, s.info)
}
