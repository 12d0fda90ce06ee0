package segment

import (
	"bytes"
	"cmp"
	"runtime"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// A worker is the memory for encoding one block after another.
type worker struct {
	column.Encoder
	text  []byte
	lines int // in text
}

// mostWorkers bounds a Sealer's memory, since each takes several times its text.
var mostWorkers = min(runtime.GOMAXPROCS(0), 4)

// A sync.Pool would drop the workers between one segment and the next, and they are costly to grow.
var idleWorkers = make(chan *worker, mostWorkers)

const usualText = column.FullText + 64<<10

func takeWorker() *worker {
	select {
	case w := <-idleWorkers:
		return w
	default:
		return &worker{text: make([]byte, 0, usualText)}
	}
}

func (w *worker) release() {
	if cap(w.text) > usualText { // it has had a huge line
		return
	}
	select {
	case idleWorkers <- w:
	default:
	}
}

// A Sealer makes one sealed file. It encodes on other cores, and touches the disk only in Finish, so it may be dropped before that.
type Sealer struct {
	disk        vfs.Disk
	name, class string
	info        Info

	filling *worker // nil if no block is begun
	blocks  []*encoded
	working int // the first block that still has its worker

	take    func(*stream.Event) // set during AppendAndReplay
	takeErr error
}

// NewSealer starts the file of a segment that has the Number, Begin and Revision of info.
func NewSealer(disk vfs.Disk, name, class string, info Info) *Sealer {
	return &Sealer{disk: disk, name: name, class: class, info: Info{Number: info.Number, Begin: info.Begin, Revision: info.Revision}}
}

// Write adds whole lines.
func (s *Sealer) Write(lines []byte) (int, error) {
	s.info.Length += int64(len(lines))
	for line := range bytes.Lines(lines) {
		s.add(line)
	}
	return len(lines), nil
}

func (s *Sealer) add(line []byte) {
	if s.filling == nil {
		s.filling = s.freeWorker()
	}
	w := s.filling
	w.text, w.lines = append(w.text, line...), w.lines+1
	if len(w.text) >= column.FullText || w.lines == column.MostLines {
		s.cut()
	}
}

// freeWorker waits for the oldest block if there is one under way for each core.
func (s *Sealer) freeWorker() *worker {
	if len(s.blocks)-s.working < mostWorkers {
		return takeWorker()
	}
	return s.awaitOldest()
}

func (s *Sealer) awaitOldest() *worker {
	s.working++
	return <-s.blocks[s.working-1].done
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

// AppendAndReplay is Append, and gives take the lines as they are parsed for encoding.
func (s *Sealer) AppendAndReplay(source *Reader, take func(*stream.Event)) error {
	s.take = take
	err := s.Append(source)
	s.cut()
	s.take = nil
	return cmp.Or(err, badLine(s.takeErr))
}

// EndCheckpoint gives the checkpoint blocks of its own, which a reader that is passing through skips.
func (s *Sealer) EndCheckpoint() {
	s.cut()
	s.info.Checkpoint = s.info.Length
}

// cut starts to encode the text so far as a block, on another core.
func (s *Sealer) cut() {
	if s.filling == nil {
		return
	}
	b, w := &encoded{done: make(chan *worker, 1)}, s.filling
	if s.take == nil {
		go func() { b.finish(w, w.Encode(w.text)) }()
	} else {
		s.takeErr = cmp.Or(s.takeErr, w.Parse(w.text, s.take))
		go func() { b.finish(w, w.Block()) }()
	}
	s.blocks, s.filling = append(s.blocks, b), nil
}

type encoded struct {
	Block
	packed []byte
	done   chan *worker
}

func (b *encoded) finish(w *worker, packed []byte) {
	text := w.text
	b.packed = packed
	b.Block = Block{Text: int64(len(text)), Packed: int64(len(b.packed)), CRC: Checksum(b.packed), Encoding: column.EncodingOf(b.packed)}
	b.First, _, _ = stream.Peek(text)
	b.Last, _, _ = stream.Peek(text[bytes.LastIndexByte(text[:len(text)-1], '\n')+1:])
	w.text, w.lines = text[:0], 0
	b.done <- w
}

// Finish adds an end line, so that the file is a whole stream, and the index. It writes and syncs the file, and returns its size.
func (s *Sealer) Finish(last stream.Time) (int64, error) {
	s.cut()
	s.info.Last = last
	end, _ := stream.AppendLine(nil, &stream.Event{Time: last, Op: stream.End}) // too short to fail
	s.add(end)
	s.cut()
	for s.working < len(s.blocks) {
		s.awaitOldest().release()
	}
	position := int64(0)
	for _, b := range s.blocks {
		if err := s.disk.WriteAt(s.name, position, b.packed); err != nil {
			return 0, err
		}
		s.info.Blocks, position = append(s.info.Blocks, b.Block), position+b.Packed
	}
	return writeIndex(s.disk, s.name, position, s.class, s.info)
}
