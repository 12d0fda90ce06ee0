package db

import (
	"fmt"
	"sync"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A Cursor reads one class's log, as runs of stored lines.
type Cursor struct {
	view  *View
	class string

	// The next text to fetch. An offset of startOfDeltas skips the segment's checkpoint.
	number  int
	offset  int64
	segment *openedSegment
	blocks  []blockAt

	ahead   int // how many blocks to decode on other cores, beyond the one that is needed
	queue   []*fetched
	current *fetched
	spare   []*fetched
	unread  []byte
}

const startOfDeltas = -1

// A fetched is a block on its way to the reader.
type fetched struct {
	buffer
	lines []byte
	err   error
	done  sync.WaitGroup
}

// Seek returns a class's state just before t, and a cursor at its first line from t on.
func (v *View) Seek(class string, t stream.Time, ahead int) (*Cursor, *ledger.Class, error) {
	info := v.Class(class)
	if pruned := info.Pruned; pruned != nil && t <= pruned.Through {
		return nil, nil, fmt.Errorf("the history of class %s up to %v was pruned; ask about a later time, such as %v", class, pruned.Through, pruned.Before)
	}
	meta := info.Meta
	state, err := ledger.NewClass(class, &meta, nil)
	if err != nil {
		return nil, nil, err
	}
	cursor, err := v.replay(state, t, ahead)
	if err != nil {
		cursor.Close()
		return nil, nil, err
	}
	return cursor, state, nil
}

var decoders = sync.Pool{New: func() any { return &stream.Decoder{} }}

// replay brings state up to just before t. The cursor must be closed, even after an error.
func (v *View) replay(state *ledger.Class, t stream.Time, ahead int) (*Cursor, error) {
	c := &Cursor{view: v, class: state.Name, ahead: ahead}
	var err error
	if c.number, err = v.segmentBefore(state.Name, t); err != nil {
		return c, err
	}
	decoder := decoders.Get().(*stream.Decoder)
	defer decoders.Put(decoder)
	for {
		lines, err := c.Lines()
		if lines == nil {
			return c, err
		}
		e, rest, err := decoder.DecodeFirst(lines)
		if err != nil {
			return c, fmt.Errorf("class %s holds a bad line: %w", c.class, err)
		}
		if e.Time >= t && e.Op > stream.State {
			return c, nil
		}
		state.Replay(e)
		c.unread = rest
	}
}

// Lines returns the next lines, which stay the next until they are skipped. It
// returns nil at the end of the view. The lines are valid until the next call.
func (c *Cursor) Lines() ([]byte, error) {
	for len(c.unread) == 0 {
		if c.current != nil {
			c.spare, c.current = append(c.spare, c.current), nil
		}
		for len(c.queue) <= c.ahead && c.fetch() {
		}
		if len(c.queue) == 0 {
			return nil, nil
		}
		next := c.queue[0]
		if next.done.Wait(); next.err != nil {
			return nil, next.err
		}
		c.current, c.unread, c.queue = next, next.lines, append(c.queue[:0], c.queue[1:]...)
	}
	return c.unread, nil
}

// Skip moves past the first n bytes of Lines.
func (c *Cursor) Skip(n int) { c.unread = c.unread[n:] }

// Extend lets a cursor that has reached its end go on into a later view.
func (c *Cursor) Extend(later *View) {
	c.Close()
	c.view = later
}

// Close releases the cursor's file.
func (c *Cursor) Close() {
	if c.segment != nil {
		c.segment.close()
		c.segment, c.blocks = nil, nil
	}
}

// fetch queues one more block. An error waits in the queue too, since the
// reader may stop before it gets there.
func (c *Cursor) fetch() bool {
	err := c.advance()
	if err == nil && len(c.blocks) == 0 {
		return false
	}
	f := &fetched{}
	if n := len(c.spare); n > 0 {
		f, c.spare = c.spare[n-1], c.spare[:n-1]
	}
	c.queue = append(c.queue, f)
	if err == nil {
		err = c.segment.fetch(c.blocks[0], &f.buffer)
	}
	if f.err = err; err != nil {
		return false
	}
	b := c.blocks[0]
	from, to := c.offset-b.offset, min(b.Text, c.segment.Length-b.offset)
	c.blocks, c.offset = c.blocks[1:], b.offset+to
	unpack := func() {
		if f.lines, f.err = f.unpack(b.block); f.err == nil {
			f.lines = f.lines[from:to]
		}
	}
	if c.ahead > 0 && b.Packed > 0 {
		f.done.Go(unpack)
	} else {
		unpack()
	}
	return true
}

// advance moves to the next block that holds text for the cursor, if there is one.
func (c *Cursor) advance() error {
	newest := c.view.Class(c.class).newest()
	for c.number >= 1 && c.number <= newest {
		if c.segment == nil {
			opened, err := c.view.open(c.class, c.number)
			if err != nil {
				return err
			}
			if c.segment, c.blocks = opened, opened.placedBlocks(); c.offset == startOfDeltas {
				c.offset = opened.Checkpoint
			}
		}
		if c.offset < c.segment.Length {
			for c.blocks[0].offset+c.blocks[0].Text <= c.offset {
				c.blocks = c.blocks[1:]
			}
			return nil
		}
		if c.blocks = nil; c.number == newest {
			break
		}
		c.Close()
		c.number, c.offset = c.number+1, startOfDeltas
	}
	return nil
}
