package nuplot

import (
	"math"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// A tick is a label on an axis, at a place from 0 to 1.
type tick struct {
	at    float64
	label string
	// context is the date or year, where it differs from the previous tick's.
	context string
}

// A valueAxis runs between two round numbers.
type valueAxis struct {
	extent
	ticks []tick
}

// axis covers the values in at most the given number of intervals, 2 or more.
func (e extent) axis(intervals int) valueAxis {
	low, high := e.low, e.high
	if size := max(-low, high); size < 1/largest {
		low, high = 0, 1
	} else if high-low < size*1e-14 { // flat, as far as a float64 can tell
		low, high = low-size/10, high+size/10
	}
	const slack = 1e-9 // 0.3 / 0.1 is a little under 3
	for exponent := int(math.Floor(math.Log10((high - low) / float64(intervals)))); ; exponent++ {
		for _, digit := range []int64{1, 2, 5} {
			step := float64(digit) * math.Pow10(exponent)
			first, last := int64(math.Floor(low/step+slack)), int64(math.Ceil(high/step-slack))
			if last-first <= int64(intervals) {
				return roundAxis(first*digit, last*digit, digit, exponent)
			}
		}
	}
}

// roundAxis has a tick at first, first+step and so on to last, each times ten to the exponent.
func roundAxis(first, last, step int64, exponent int) valueAxis {
	axis := valueAxis{extent: extent{number.Scaled(first, exponent).Float64(), number.Scaled(last, exponent).Float64()}}
	shift, suffix := 0, ""
	for i, prefix := range []string{"k", "M", "G", "T", "P"} {
		size, power := max(-axis.low, axis.high), 3*(i+1)
		if size >= max(1e4, math.Pow10(power)) && size < 1e18 && exponent >= power-2 {
			shift, suffix = power, prefix
		}
	}
	for n := first; n <= last; n += step {
		label := "0"
		if n != 0 {
			label = number.Scaled(n, exponent-shift).String() + suffix
		}
		axis.ticks = append(axis.ticks, tick{at: float64(n-first) / float64(last-first), label: label})
	}
	return axis
}

// timeScales are the distances between ticks, shortest first, with the layouts of their labels.
var timeScales = []struct {
	unit           clock.Duration
	counts         []int
	label, context string
}{
	{clock.Duration{Fixed: 1}, []int{1, 2, 5, 10, 20, 50, 100, 200, 500}, "05.000000", "15:04"},
	{clock.Duration{Fixed: 1000}, []int{1, 2, 5, 10, 20, 50, 100, 200, 500}, "05.000", "15:04"},
	{clock.Duration{Fixed: stream.Second}, []int{1, 2, 5, 10, 15, 30}, "15:04:05", "2006-01-02"},
	{clock.Duration{Fixed: clock.Minute}, []int{1, 2, 5, 10, 15, 30}, "15:04", "2006-01-02"},
	{clock.Duration{Fixed: clock.Hour}, []int{1, 2, 3, 6, 12}, "15:04", "2006-01-02"},
	{clock.Duration{Days: 1}, []int{1, 2, 4, 7, 14}, "Jan 2", "2006"},
	{clock.Duration{Months: 1}, []int{1, 2, 3, 6}, "Jan", "2006"},
	{clock.Duration{Months: 12}, []int{1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000}, "2006", ""},
}

// timeTicks returns at most the given number of ticks, 2 or more, on round times of the chart's zone.
func (c *Chart) timeTicks(most int) (ticks []tick) {
	for _, scale := range timeScales {
		for _, n := range scale.counts {
			step := clock.Duration{Months: n * scale.unit.Months, Days: n * scale.unit.Days, Fixed: stream.Time(n) * scale.unit.Fixed}
			if ticks = c.ticksEvery(step, most+1, scale.label, scale.context); len(ticks) <= most {
				return ticks
			}
		}
	}
	return ticks
}

func (c *Chart) ticksEvery(step clock.Duration, limit int, label, context string) (ticks []tick) {
	previous := ""
	for t := step.Align(c.From, c.Zone); t <= c.To && t < stream.MaxTime && len(ticks) < limit; t = c.nextRound(t, step) {
		if t < c.From {
			continue
		}
		next := tick{at: c.x(t), label: t.In(c.Zone).Format(label)}
		if current := t.In(c.Zone).Format(context); current != previous {
			next.context, previous = current, current
		}
		ticks = append(ticks, next)
	}
	return ticks
}

// nextRound keeps hours round on the wall clock when daylight saving moves it.
func (c *Chart) nextRound(t stream.Time, step clock.Duration) stream.Time {
	next := step.Add(t, 1, c.Zone)
	if step.Fixed <= clock.Hour {
		return next
	}
	_, before := t.In(c.Zone).Zone()
	_, after := next.In(c.Zone).Zone()
	moved := next + stream.Time(before-after)*stream.Second
	if _, offset := moved.In(c.Zone).Zone(); offset == after && moved > t {
		return moved
	}
	return next
}
