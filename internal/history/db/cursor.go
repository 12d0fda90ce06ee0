package db

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A Cursor reads one class's log. It keeps no file open between blocks, so a
// reader can have one for each of any number of classes.
type Cursor struct {
	view  *View
	class string
	scan  *Scan

	// The next text to fetch. An offset of startOfDeltas is in a segment that is yet to be entered.
	number int
	offset int64
	// last is the block before that text, and file where it was read.
	last segment.Placed
	file string
	gate gateState
	err  error // why the cursor cannot go on into its view

	queue   []*run
	current *run
	spare   []*run
}

const startOfDeltas = -1

// Extend lets a cursor that has reached its end go on into a later view.
func (c *Cursor) Extend(later *View) {
	c.offset, c.err = c.view.carry(later, c.class, c.number, c.offset)
	c.view = later
}

// nextRun makes current the next run that has a line, or nil.
func (c *Cursor) nextRun() error {
	for c.current == nil || c.current.done() {
		if r := c.current; r != nil && r.taken > 0 {
			if err := c.readOn(r); err != nil {
				return c.view.unlessReplaced(err)
			}
			continue
		}
		if c.current != nil {
			c.spare, c.current = append(c.spare, c.current), nil
		}
		for len(c.queue) <= c.scan.Ahead && c.fetch() {
		}
		if len(c.queue) == 0 {
			c.spare = nil // a follower may now wait for long
			return nil
		}
		next := c.queue[0]
		if next.decoded.Wait(); next.err != nil {
			return c.view.unlessReplaced(next.err)
		}
		c.current, c.queue = next, append(c.queue[:0], c.queue[1:]...)
	}
	return nil
}

// readOn gives a run the next piece of a block that was too large to keep.
func (c *Cursor) readOn(r *run) error {
	seg, err := c.view.Segment(c.class, r.number)
	if err != nil {
		return err
	}
	defer seg.Close()
	return r.loadPiece(seg)
}

// fetch queues one more block. An error waits in the queue too, since the
// reader may stop before it gets there.
func (c *Cursor) fetch() bool {
	seg, err := c.open()
	if seg == nil && err == nil {
		return false
	}
	r := &run{}
	if n := len(c.spare); n > 0 {
		r, c.spare = c.spare[n-1], c.spare[:n-1]
	}
	if c.queue, r.err = append(c.queue, r), err; err != nil {
		return false
	}
	blocks := seg.Placed()
	b := blocks[slices.IndexFunc(blocks, func(b segment.Placed) bool { return c.offset < b.Offset+b.Text })]
	from, to := c.offset-b.Offset, min(b.Text, seg.Length-b.Offset)
	r.selection = c.gate.narrow(c.scan.Selection, b, b.Offset < seg.Checkpoint)
	r.selection.AsText = b.Offset >= seg.Checkpoint && c.scan.wantsAsText(b)
	r.number, r.block, r.room = c.number, b, c.scan.Room
	c.offset, c.last, c.file = b.Offset+to, b, seg.File.Name()
	c.leaveIfOver(seg)
	switch {
	case c.gate.handOver(b, c.scan.To, &r.batch):
		seg.Close()
	case c.scan.Ahead > 0 && b.Packed > 0:
		r.decoded.Go(func() { r.load(seg, b, from, to) })
	default:
		r.load(seg, b, from, to)
	}
	return true
}

// open returns the segment that has the cursor's next text, or nil if there is none.
func (c *Cursor) open() (*segment.Reader, error) {
	for info := c.view.Class(c.class); c.err == nil && c.number >= 1 && c.number <= info.Newest(); {
		if c.number == info.Next && c.offset >= info.Open.Length {
			break
		}
		seg, err := c.view.Segment(c.class, c.number)
		if err != nil {
			return nil, err
		}
		if to := c.scan.To; to != nil && startsAt(seg, c.offset) >= *to {
			seg.Close()
			break
		}
		if err = c.enter(seg); err == nil && c.offset < seg.Length {
			return seg, nil
		}
		if seg.Close(); err != nil || !c.leaveIfOver(seg) {
			return nil, err
		}
	}
	return nil, c.err
}

// startsAt returns a time that no delta from an offset on is before.
func startsAt(s *segment.Reader, offset int64) stream.Time {
	if offset == startOfDeltas {
		return s.Begin
	}
	for _, b := range s.Placed() {
		if b.Offset == offset && b.Encoding != "" && offset >= s.Checkpoint {
			return b.First
		}
	}
	return stream.MinTime
}

// enter starts on a new segment, or makes sure that a sealed one is still the one that was being read.
func (c *Cursor) enter(seg *segment.Reader) error {
	if c.offset > 0 {
		if c.file == seg.File.Name() && c.last.Packed > 0 && !slices.Contains(seg.Placed(), c.last) {
			return c.view.replaced()
		}
		return nil
	}
	restates, err := c.gate.enter(c.scan, seg, c.offset == 0)
	if c.offset == startOfDeltas && !restates {
		c.offset = seg.Checkpoint
	} else {
		c.offset = 0
	}
	return err
}

// leaveIfOver moves on from a sealed segment at once, so that pruning it does not overtake the cursor.
func (c *Cursor) leaveIfOver(seg *segment.Reader) bool {
	over := c.offset >= seg.Length && c.number < c.view.Class(c.class).Next
	if over {
		c.number, c.offset = c.number+1, startOfDeltas
	}
	return over
}

// Each gives a sink the events before until that are in one block. It may give none, but always moves on.
// All that is read of a class must go through the same typer, which numbers the keys.
func (c *Cursor) Each(until stream.Time, typer *flow.Typer, sink flow.Sink) error {
	r := c.current
	for len(r.lines) > 0 {
		if t, _, _ := stream.Peek(r.lines); t >= until {
			return nil
		}
		line, err := c.Next()
		if line != nil {
			err = typer.Give(line, sink)
		}
		if err != nil {
			return err
		}
	}
	return r.batch.Each(until, &typer.Keys, sink)
}
