package flow

import "github.com/deltapipe/deltapipe/stream"

// A Cutter hands out an update piece by piece, in time order. The zero value is ready to use.
type Cutter struct {
	whole *Event // until a piece of it is taken
	rest  []Field
	piece Event
}

// Start makes e the update to cut.
func (c *Cutter) Start(e *Event) { c.whole, c.rest = e, c.rest[:0] }

// Before takes the lines that are earlier than t, or returns nil if there are none.
// The piece is valid until the next call. If it is all of the update, it is that same event.
func (c *Cutter) Before(t stream.Time) *Event {
	if e := c.whole; e != nil {
		if e.Time >= t {
			return nil
		}
		c.whole = nil
		if e.lastTime() < t {
			return e
		}
		c.rest, c.piece.Op, c.piece.ID, c.piece.Key = append(c.rest, e.Set...), e.Op, e.ID, e.Key
	}
	c.piece.Time, c.piece.Set = t, c.piece.Set[:0]
	for i := range c.rest {
		f, n := &c.rest[i], 0
		for n < len(f.Points) && f.Points[n].Time < t {
			n++
		}
		if n > 0 {
			c.piece.Time = min(c.piece.Time, f.Points[0].Time)
			c.piece.Set = append(c.piece.Set, Field{f.Name, f.Points[:n]})
			f.Points = f.Points[n:]
		}
	}
	if len(c.piece.Set) == 0 {
		return nil
	}
	return &c.piece
}

// Rest takes all the lines that are left.
func (c *Cutter) Rest() *Event { return c.Before(stream.MaxTime + 1) }

// Line takes the next line.
func (c *Cutter) Line() *Event {
	if c.whole != nil {
		return c.Before(c.whole.Time + 1)
	}
	next := stream.MaxTime
	for i := range c.rest {
		if points := c.rest[i].Points; len(points) > 0 {
			next = min(next, points[0].Time)
		}
	}
	return c.Before(next + 1)
}

// IsRun reports whether e stands for more than one line.
func (e *Event) IsRun() bool { return e.self != e && e.lastTime() > e.Time }

func (e *Event) lastTime() stream.Time {
	last := e.Time
	for i := range e.Set {
		points := e.Set[i].Points
		last = max(last, points[len(points)-1].Time)
	}
	return last
}
