package segment

import (
	"bytes"
	"runtime"
	"sync"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

var (
	encoders = sync.Pool{New: func() any { return &column.Encoder{} }}
	texts    = sync.Pool{New: func() any { return new(make([]byte, 0, column.FullText+64<<10)) }}
)

// A Sealer writes one sealed file. Its first error sticks.
type Sealer struct {
	disk        vfs.Disk
	name, class string
	info        Info

	text     []byte
	lines    int            // in text
	encoding []chan encoded // the blocks that are not written yet, in order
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
		if s.text == nil {
			s.text = *texts.Get().(*[]byte)
		}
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

// cut starts to encode the text so far as a block, on another core.
func (s *Sealer) cut() {
	if len(s.text) == 0 {
		return
	}
	const mostAtOnce = 4 // each takes several times its text in memory
	done, text := make(chan encoded, 1), s.text
	go func() { done <- encode(text) }()
	s.encoding = append(s.encoding, done)
	s.writeBlocks(min(runtime.GOMAXPROCS(0), mostAtOnce) - 1)
	s.text, s.lines = nil, 0
}

type encoded struct {
	Block
	packed []byte
}

func encode(text []byte) encoded {
	encoder := encoders.Get().(*column.Encoder)
	defer encoders.Put(encoder)
	packed := encoder.Encode(text)
	b := Block{Text: int64(len(text)), Packed: int64(len(packed)), CRC: Checksum(packed), Encoding: column.EncodingOf(packed)}
	b.First, _, _ = stream.Peek(text)
	b.Last, _, _ = stream.Peek(text[bytes.LastIndexByte(text[:len(text)-1], '\n')+1:])
	if cap(text) > 1<<10 { // the end line has a buffer of its own
		texts.Put(new(text[:0]))
	}
	return encoded{b, packed}
}

// writeBlocks waits for the oldest blocks and writes them, until only some are left.
func (s *Sealer) writeBlocks(left int) {
	for ; len(s.encoding) > left; s.encoding = s.encoding[1:] {
		b := <-s.encoding[0]
		s.info.Blocks = append(s.info.Blocks, b.Block)
		if s.err == nil {
			s.err = s.disk.WriteAt(s.name, s.position, b.packed)
		}
		s.position += b.Packed
	}
}

// Finish adds an end line, so that the file is a whole stream, and the index. It syncs the file, and returns its size.
func (s *Sealer) Finish(last stream.Time) (int64, error) {
	s.cut()
	s.info.Last = last
	s.text, _ = stream.AppendLine(s.text, &stream.Event{Time: last, Op: stream.End}) // too short to fail
	s.cut()
	s.writeBlocks(0)
	if s.err != nil {
		return 0, s.err
	}
	return writeIndex(s.disk, s.name, s.position, s.class, s.info)
}
