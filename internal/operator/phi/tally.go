package phi

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/stream"
)

// A tally sums up one path over a stretch of time, in a fixed size. The tallies
// of successive stretches can be joined. The zero value has seen nothing.
type tally struct {
	levels
	// Few functions need these, so the others leave their memory alone.
	counter
	first, last []byte
}

type levels struct {
	count, numbers        int64 // of all samples, and of the numeric ones
	heldTime, numericTime stream.Time
	life
	weighted, lastNumber number.Number
	least, most          extreme
	sum                  number.Number
}

// An extreme is a value, and the first time at which it was seen.
type extreme struct {
	number number.Number
	at     stream.Time
}

// A life is how long a record existed in a stretch of time, and from when.
type life struct{ lived, born stream.Time }

func (l *life) extend(later life) {
	if l.lived == 0 || later.lived > 0 && later.born < l.born {
		l.born = later.born
	}
	l.lived += later.lived
}

func (t *tally) sampleNumber(of *source, n number.Number, at stream.Time) {
	if t.lastNumber = n; of.extremes {
		t.stretch(extreme{n, at}, extreme{n, at})
	}
	if t.numbers++; of.sums {
		t.sum = t.sum.Add(n)
	}
	if of.counts {
		t.read(of, n)
	}
}

// stretch takes in the extremes of some numbers, before those are counted.
func (t *tally) stretch(least, most extreme) {
	if t.numbers == 0 || least.number.Cmp(t.least.number) < 0 {
		t.least = least
	}
	if t.numbers == 0 || most.number.Cmp(t.most.number) > 0 {
		t.most = most
	}
}

// join adds the tally of a later stretch.
func (t *tally) join(of *source, later *tally) {
	if of.ends && t.count == 0 {
		t.first = later.first
	}
	if of.ends && later.count > 0 {
		t.last = later.last
	}
	if later.numbers > 0 {
		if t.lastNumber = later.lastNumber; of.extremes {
			t.stretch(later.least, later.most)
		}
	}
	t.count, t.numbers = t.count+later.count, t.numbers+later.numbers
	t.heldTime, t.numericTime = t.heldTime+later.heldTime, t.numericTime+later.numericTime
	t.extend(later.life)
	if of.sums {
		t.sum = t.sum.Add(later.sum)
	}
	if of.weighs {
		t.weighted = t.weighted.Add(later.weighted)
	}
	if of.counts {
		t.follow(of, &later.counter)
	}
}

// A counter follows the moves from each numeric value to the next. With --fold
// its readings have cuts, such as from one Monday to the next, and a move across
// a cut does not count.
type counter struct {
	started bool
	// cutBefore tells of a cut before the earliest reading, and cutAfter of one after the latest.
	cutBefore, cutAfter bool
	halved              bool // some move was a fall of more than half
	earliest, latest    number.Number
	skipped             number.Number // the moves across cuts
	rise, growth        number.Number // for RATE and for GROWTH
}

func (c *counter) increase() number.Number { return c.latest.Sub(c.earliest).Sub(c.skipped) }

func (c *counter) read(of *source, n number.Number) {
	if !c.started {
		c.started, c.earliest, c.latest, c.cutAfter = true, n, n, false
		return
	}
	fell := n.Cmp(c.latest) < 0
	if fell && !c.halved {
		c.halved = n.Add(n).Cmp(c.latest) < 0 && c.latest.Cmp(number.Number{}) > 0
	}
	if of.rises {
		c.rise = c.rise.Add(gain(c.latest, n, fell))
	}
	if of.grows {
		restarted := fell && n.Cmp(c.latest.Mul(number.Scaled(9, -1))) < 0
		c.growth = c.growth.Add(gain(c.latest, n, restarted))
	}
	c.latest = n
}

func gain(from, to number.Number, restarted bool) number.Number {
	if restarted {
		return to
	}
	return to.Sub(from)
}

// follow adds the readings of a later stretch.
func (c *counter) follow(of *source, later *counter) {
	switch {
	case !c.started:
		cut := c.cutBefore
		*c = *later
		c.cutBefore, c.cutAfter = c.cutBefore || cut, c.cutAfter || cut && !c.started
		return
	case !later.started:
		c.cutAfter = c.cutAfter || later.cutAfter
		return
	case c.cutAfter || later.cutBefore:
		c.skipped = c.skipped.Add(later.earliest.Sub(c.latest))
	default:
		c.read(of, later.earliest)
	}
	c.latest, c.cutAfter, c.halved = later.latest, later.cutAfter, c.halved || later.halved
	c.skipped, c.rise, c.growth = c.skipped.Add(later.skipped), c.rise.Add(later.rise), c.growth.Add(later.growth)
}
