package db

import (
	"bytes"
	"fmt"
	"sync"
	"unsafe"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/stream"
)

// A run is the lines of one block, on their way to a cursor's reader. They are
// in batch if the block has columns and is read from its start, and otherwise in lines.
type run struct {
	buffer    segment.Buffer
	lines     []byte
	batch     column.Batch
	selection column.Selection

	// A block whose batch needs more than room is given as lines, a piece at a time.
	// taken counts those that were given, or is 0 if none are left.
	room, taken int
	number      int // of the segment
	block       segment.Placed
	text        []byte

	err     error
	decoded sync.WaitGroup
}

// load reads the text of a block from one offset up to another, and closes the segment.
func (r *run) load(seg *segment.Reader, b segment.Placed, from, to int64) {
	defer seg.Close()
	if b.Encoding == column.Columns && from == 0 && to == b.Text {
		if r.selection.First = b.First; r.selection.To != nil && b.Last < *r.selection.To {
			r.selection.To = nil // which saves counting the lines before it
		}
		r.err = seg.Decode(b, r.selection, &r.batch)
		if r.err == nil && r.room > 0 && r.batch.Size() > r.room {
			r.err = r.loadPiece(seg)
		}
	} else if r.lines, r.err = seg.Read(b, &r.buffer); r.err == nil {
		r.lines = r.lines[from:to]
	}
}

func (r *run) loadPiece(seg *segment.Reader) error {
	selection, batch := r.selection, r.batch
	r.batch, selection.From, selection.Horizon = column.Batch{}, nil, nil
	if err := seg.Decode(r.block, selection, &batch); err != nil {
		return err
	}
	batch.Skip(r.taken)
	for r.text = r.text[:0]; !batch.Done() && len(r.text) < r.room; {
		r.text = batch.AppendLines(r.text, NoMore)
	}
	r.lines, r.taken = r.text, batch.Taken()
	if batch.Done() {
		r.taken = 0
	}
	return nil
}

func (r *run) done() bool { return len(r.lines) == 0 && r.batch.Done() }

// NoMore is the time that Peek gives at the end of a view.
const NoMore = stream.MaxTime + 2

// Peek returns the time and op of the next line. It must come before each call of Next or AppendLines.
func (c *Cursor) Peek() (stream.Time, stream.Op, error) {
	if c.current == nil || c.current.done() {
		if err := c.nextRun(); err != nil || c.current == nil {
			return NoMore, 0, err
		}
	}
	if len(c.current.lines) == 0 {
		t, op := c.current.batch.Peek()
		return t, op, nil
	}
	t, op, _ := stream.Peek(c.current.lines)
	return t, op, nil
}

// Next takes the next line, and returns nil if the scan turns out not to want it.
// The event is valid until any cursor of the scan is used again.
func (c *Cursor) Next() (*stream.Event, error) {
	r := c.current
	if len(r.lines) == 0 {
		return r.batch.Next(), nil
	}
	if (r.selection.Key != nil || r.selection.OnlyDeletes) && isUnwanted(r.lines, &r.selection) {
		r.skip()
		return nil, nil
	}
	if c.scan.decoder == nil {
		c.scan.decoder = &stream.Decoder{}
	}
	e, rest, err := c.scan.decoder.DecodeFirst(r.lines)
	if r.lines = rest; err != nil {
		return nil, fmt.Errorf("class %s holds a bad line: %w", c.class, err)
	}
	return c.scan.filter(e, &r.selection), nil
}

// skip passes over the next line.
func (r *run) skip() {
	if len(r.lines) == 0 {
		r.batch.Skip(1)
	} else {
		_, r.lines, _ = bytes.Cut(r.lines, []byte("\n"))
	}
}

// isUnwanted judges the first of some lines by its op and key, which is far quicker than decoding it. In doubt it says no.
func isUnwanted(lines []byte, selection *column.Selection) bool {
	_, op, ok := stream.Peek(lines)
	if ok && selection.OnlyDeletes && op != stream.Delete {
		return true
	} else if !ok || !op.HasKey() {
		return false
	}
	rest, ok := bytes.CutPrefix(lines[bytes.IndexByte(lines, 'k')+1:], []byte(`ey":"`)) // nothing before the key has a k
	key := rest[:max(0, bytes.IndexByte(rest, '"'))]
	return ok && bytes.IndexByte(key, '\\') < 0 && selection.InterestIn(key) == column.Nothing
}

// AppendLines takes some of the lines before until. It is for a scan that wants every delta, and leaves out the ticks.
func (c *Cursor) AppendLines(dst []byte, until stream.Time) []byte {
	r := c.current
	if len(r.lines) == 0 {
		return r.batch.AppendLines(dst, until)
	}
	lines, end := r.lines, 0
	for end < len(lines) {
		t, op, _ := stream.Peek(lines[end:])
		if t >= until {
			break
		}
		length := bytes.IndexByte(lines[end:], '\n') + 1
		if op == stream.Tick {
			r.lines = lines[end+length:]
			return append(dst, lines[:end]...)
		}
		end += length
	}
	r.lines = lines[end:]
	return append(dst, lines[:end]...)
}

// filter does to a line of text what decoding does to a block of columns.
func (s *Scan) filter(e *stream.Event, selection *column.Selection) *stream.Event {
	interest := selection.InterestIn(unsafe.Slice(unsafe.StringData(e.Key), len(e.Key)))
	switch {
	case interest == column.Nothing, interest == column.Outline && e.Op == stream.Update, e.Op == stream.Tick && !selection.Ticks,
		selection.OnlyDeletes && e.Op != stream.Delete:
		return nil
	case !e.Op.HasKey() || !selection.Narrows(e.Op):
		return e.Verbatim()
	}
	if e = s.narrow(e); e.Op == stream.Update && len(e.Set)+len(e.Unset) == 0 {
		return nil
	}
	return e
}

// narrow returns e with only the attributes that the scan wants. The result is valid as long as e is, and may be e.
func (s *Scan) narrow(e *stream.Event) *stream.Event {
	n, set, unset := &s.narrowed, e.Set, e.Unset
	n.Time, n.Op, n.Key, n.Extra, n.Set, n.Unset = e.Time, e.Op, e.Key, e.Extra, n.Set[:0], n.Unset[:0]
	for _, attr := range set {
		if s.wants(attr.Name) {
			n.Set = append(n.Set, attr)
		}
	}
	for _, name := range unset {
		if s.wants(name) {
			n.Unset = append(n.Unset, name)
		}
	}
	return n
}

func (s *Scan) wants(name string) bool {
	const mostNames = 10_000 // names can be ids, without end
	wanted, known := s.verdicts[name]
	if !known {
		if s.verdicts == nil || len(s.verdicts) == mostNames {
			s.verdicts = map[string]bool{}
		}
		wanted = s.Attr(name)
		s.verdicts[name] = wanted
	}
	return wanted
}
