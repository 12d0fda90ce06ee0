package clock

import (
	"sync/atomic"
	"time"

	"github.com/deltapipe/deltapipe/stream"
)

// RoundTimes numbers the times at which a zone's clocks show a multiple of a step that divides a day.
// One that the clocks skip comes when they do so. One that they show twice counts twice only if
// the step fits into the time that is repeated. It is safe for concurrent use.
type RoundTimes struct {
	step  stream.Time
	zone  *time.Location
	first era
	last  atomic.Pointer[era] // that was looked up
}

// An era has the round times between two changes of the clocks.
type era struct {
	from, until stream.Time
	// Its first time has the given number, and the others follow base in steps. Only a skipped first time is later than base.
	number int
	base   stream.Time
}

// NewRoundTimes gives the number 0 to the start of t's day.
func NewRoundTimes(t, step stream.Time, zone *time.Location) *RoundTimes {
	r := &RoundTimes{step: step, zone: zone}
	midnight := Duration{Days: 1}.Align(t, zone)
	past := (midnight + r.offset(midnight)) % step
	r.first = r.newEra(midnight, 0, midnight-(past+step)%step)
	r.last.Store(&r.first)
	return r
}

func (r *RoundTimes) offset(t stream.Time) stream.Time {
	_, seconds := t.In(r.zone).Zone()
	return stream.Time(seconds) * stream.Second
}

func (r *RoundTimes) newEra(from stream.Time, number int, base stream.Time) era {
	e := era{from, stream.MaxTime + 1, number, base}
	if _, change := from.In(r.zone).ZoneBounds(); !change.IsZero() {
		e.until = stream.TimeOf(change)
	}
	if e.until <= from { // as Go has it on the last day of some leap years
		e.until = from + Day
	}
	return e
}

// index returns the number of the first time at or after t, if the clocks do not change.
func (r *RoundTimes) index(e *era, t stream.Time) int {
	if t <= max(e.from, e.base) {
		return e.number
	}
	return e.number + int((t-e.base+r.step-1)/r.step)
}

func (r *RoundTimes) next(e *era) *era {
	number, shift := r.index(e, e.until), r.offset(e.until)-r.offset(e.from)
	base := e.base + stream.Time(number-e.number)*r.step - shift
	if base < e.until || r.step <= -shift {
		base -= (base - e.until) / r.step * r.step
	}
	return new(r.newEra(e.until, number, base))
}

// find returns the first era that is not over.
func (r *RoundTimes) find(isAhead, isOver func(*era) bool) *era {
	last := r.last.Load()
	e := last
	if isAhead(e) {
		e = &r.first
	}
	for e.until <= stream.MaxTime && isOver(e) {
		e = r.next(e)
	}
	if e != last {
		r.last.Store(e)
	}
	return e
}

// At returns the time with a number, kept within the years 1 to 9999.
func (r *RoundTimes) At(n int) stream.Time {
	e := r.find(func(e *era) bool { return e.number > n }, func(e *era) bool { return r.index(e, e.until) <= n })
	return min(stream.MaxTime, max(e.from, e.base+stream.Time(n-e.number)*r.step))
}

// Index returns the number of the first time at or after t.
func (r *RoundTimes) Index(t stream.Time) int {
	return r.index(r.find(func(e *era) bool { return e.from > t }, func(e *era) bool { return e.until < t }), t)
}
