package reduction

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/stream"
)

// Moves is what the steps from each number of a path to the next add up to.
type Moves struct {
	// Increase takes every step as it is, and Growth takes the path for a counter.
	Increase, Growth number.Number
	// Unseen is the part of Growth that came while nobody observed the path.
	Unseen number.Number
	// Rises and Falls count the steps.
	Rises, Falls int64
}

func (m *Moves) add(more *Moves) {
	m.Increase, m.Growth = m.Increase.Add(more.Increase), m.Growth.Add(more.Growth)
	m.Rises, m.Falls = m.Rises+more.Rises, m.Falls+more.Falls
	if !more.Unseen.IsZero() {
		m.Unseen = m.Unseen.Add(more.Unseen)
	}
}

// A Counter finds the Moves of one path of one record. It lasts through spans
// and through times without a value. The zero value has read nothing.
//
// A fall of over a tenth is a restart from zero, unless the next number is back where the fall began:
// then it was a glitch. But a counter that has risen that far in one step before is taken to have done so again.
type Counter struct {
	started bool
	last    number.Number
	readAt  stream.Time
	// steepest is the largest rise so far.
	steepest number.Number

	// fallen is set after what may be a restart, and peak is then the number before it.
	fallen bool
	peak   number.Number
	// withheld is the growth since that restart, if it is too large to be believed before the next number.
	withheld number.Number

	// The moves since the last Take are last - taken, and for Growth also regained.
	taken, regained, unseen number.Number
	rises, falls            int64
}

// Start gives a counter the number that it had at a time, unless it has read one.
func (c *Counter) Start(n number.Number, at stream.Time) {
	if !c.started {
		c.started, c.last, c.taken, c.readAt = true, n, n, at
	}
}

// Renew is for a record that is created with 0 and added to at once, which starts a new total.
func (c *Counter) Renew(at stream.Time) {
	c.Settle()
	c.started, c.fallen, c.readAt = true, false, at
	c.taken, c.last = c.taken.Sub(c.last), number.Number{}
}

// Read takes in some stays, given when observation last resumed. It reports whether any was a fall.
func (c *Counter) Read(stays []Stay, resumed stream.Time) (fell bool) {
	for i := range stays {
		stay := &stays[i]
		if stay.Kind != Numeric {
			continue
		}
		c.Start(stay.Number, stay.From)
		if c.readAt < resumed {
			c.Settle()
			before := c.growth()
			fell = c.step(stay.Number) || fell
			c.Settle()
			c.unseen = c.unseen.Add(c.growth().Sub(before))
		} else {
			fell = c.step(stay.Number) || fell
		}
		c.readAt = stay.From
	}
	return fell
}

func (c *Counter) step(n number.Number) (fell bool) {
	rise := n.Sub(c.last)
	if rise.IsZero() {
		return false
	}
	wasGlitch := c.fallen && n.Cmp(c.peak) >= 0 && n.Cmp(c.steepest) > 0
	if c.fallen {
		c.Settle()
		c.fallen = false
	}
	fell = rise.IsNegative()
	if fell {
		c.falls++
	} else {
		c.rises++
	}
	switch {
	case wasGlitch:
		c.regained = c.regained.Sub(c.peak)
	case fell && n.Cmp(c.last.Mul(number.Scaled(9, -1))) < 0:
		if !c.steepest.IsZero() && n.Cmp(c.steepest) > 0 {
			c.withheld = n
		}
		c.fallen, c.peak, c.regained = true, c.last, c.regained.Add(c.last).Sub(c.withheld)
	case rise.Cmp(c.steepest) > 0:
		c.steepest = rise
	}
	c.last = n
	return fell
}

// Settle takes the last fall for a restart, since no later number may come to tell.
func (c *Counter) Settle() {
	c.regained, c.withheld = c.regained.Add(c.withheld), number.Number{}
}

// Empty is for a count or a sum whose last record has gone, which is no glitch.
func (c *Counter) Empty() {
	if c.started {
		c.step(number.Number{})
		c.fallen = false
	}
}

func (c *Counter) growth() number.Number { return c.last.Sub(c.taken).Add(c.regained) }

// Take returns the moves since the last call.
func (c *Counter) Take() Moves {
	increase := c.last.Sub(c.taken)
	moves := Moves{increase, increase.Add(c.regained), c.unseen, c.rises, c.falls}
	c.rises, c.falls = 0, 0
	c.taken, c.regained, c.unseen = c.last, number.Number{}, number.Number{}
	return moves
}
