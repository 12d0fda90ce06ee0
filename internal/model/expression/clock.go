package expression

import (
	"cmp"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A Clock gives the expressions of one operator the stream's time and zone, and
// tells the operator when its records must be judged again although no line changed them.
type Clock struct {
	// Timed is set if an expression reads @time.
	Timed bool

	exprs     []*Expr
	needsZone bool
	now       stream.Time
	// due is set while some records may not have been judged for now.
	due, spanned bool
}

// NewClock returns the clock that the expressions read from now on.
func NewClock(exprs ...*Expr) *Clock {
	c := &Clock{exprs: exprs}
	for _, x := range exprs {
		c.Timed, c.needsZone = c.Timed || x.timed, c.needsZone || x.needsZone
	}
	return c
}

// Next is called with each event before the operator takes it in. If the event
// shows that an instant is over, Next first calls judgeAll with that instant's time.
func (c *Clock) Next(e *flow.Event, judgeAll func(stream.Time) error) error {
	if e.Op != stream.Begin && !c.Timed {
		return nil
	}
	return c.advance(e, judgeAll)
}

func (c *Clock) advance(e *flow.Event, judgeAll func(stream.Time) error) error {
	if e.Op == stream.Begin {
		zone, err := clock.ChooseZone("", e.Line().Zone())
		if err != nil && c.needsZone {
			return err
		}
		for _, x := range c.exprs {
			x.SetZone(cmp.Or(zone, x.zone))
		}
		c.set(e.Time, false)
		return nil
	}
	if e.Time != c.now {
		if err := c.settle(judgeAll); err != nil {
			return err
		}
		if e.Op != stream.End {
			c.set(e.Time, c.Timed)
		} else if last := e.Time - 1; last > c.now {
			// The window leaves out what happened at its end's own time.
			// phi's results belong to the start of their span, so its end is no new time for them.
			c.set(last, c.Timed && !c.spanned)
		}
	}
	switch e.Op {
	case stream.Span:
		c.spanned, c.due = true, true
	case stream.Tick, stream.End:
		return c.settle(judgeAll)
	}
	return nil
}

func (c *Clock) set(now stream.Time, due bool) {
	c.now, c.due = now, due
	for _, x := range c.exprs {
		x.SetTime(now)
	}
}

func (c *Clock) settle(judgeAll func(stream.Time) error) error {
	if !c.due {
		return nil
	}
	c.due = false
	return judgeAll(c.now)
}
