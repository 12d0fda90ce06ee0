package omega

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A frame tells which rows of its group are reduced for a row. The zero value takes them all.
type frame struct {
	from, to bound
	isRange  bool
}

// A bound is one end of a frame. It has an offset in rows, an amount, a duration, or none of them if it is the row itself.
type bound struct {
	isSet    bool
	sign     int // negative for rows that come earlier
	rows     int
	amount   number.Number
	duration clock.Duration
}

func parseFrame(call operator.Call, orderKeys int) (f frame, err error) {
	text := call.Value("rows") + call.Value("range")
	from, to, found := strings.Cut(text, "..")
	switch {
	case text == "":
		return f, nil
	case call.Has("rows") && call.Has("range"):
		return f, fault.Usage("--rows counts rows and --range measures their --order; use one of them")
	case orderKeys == 0:
		return f, fault.Usage("--rows and --range need --order PATH")
	case !found:
		return f, fault.At(text, len(text), "expected FROM..TO, such as -6..0 for a row and the six before it")
	}
	f.isRange = call.Has("range")
	if f.from, found = parseBound(from, f.isRange); !found {
		return f, fault.At(text, 0, "expected a number of rows, or for --range an amount or a duration")
	}
	if f.to, found = parseBound(to, f.isRange); !found {
		return f, fault.At(text, len(text)-len(to), "expected a number of rows, or for --range an amount or a duration")
	}
	switch {
	case f.isMeasured() && orderKeys > 1:
		return f, fault.Usage("--range %s measures along one --order, and there are %d", text, orderKeys)
	case f.from.sign != 0 && f.to.sign != 0 && f.from.isDuration() != f.to.isDuration():
		return f, fault.At(text, 0, "expected two amounts or two durations")
	case f.from.isSet && f.to.isSet && f.from.isAfter(f.to):
		return f, fault.At(text, 0, "this frame ends before it starts; earlier rows are negative, as in -6..0")
	}
	return f, nil
}

func parseBound(text string, isRange bool) (b bound, ok bool) {
	if text == "" {
		return b, true
	}
	b.isSet, b.sign = true, 1
	size, isNegative := strings.CutPrefix(text, "-")
	if isNegative {
		b.sign = -1
	}
	if size == "0" {
		return bound{isSet: true}, true
	}
	if !isRange {
		rows, err := strconv.ParseUint(size, 10, 31)
		b.rows = int(rows)
		return b, err == nil
	}
	if b.amount, ok = number.Parse([]byte(size)); ok {
		return b, b.amount.InRange() && !b.amount.IsNegative()
	}
	duration, err := clock.ParseDuration(size)
	b.amount, b.duration = number.Number{}, duration
	return b, err == nil
}

func (b bound) isDuration() bool { return b.duration != clock.Duration{} }

func (b bound) isAfter(other bound) bool {
	var zero number.Number
	return b.sign*b.rows > other.sign*other.rows || b.shift(zero, 1, time.UTC).Cmp(other.shift(zero, 1, time.UTC)) > 0
}

// shift returns the position that lies b away from another. Times are in microseconds.
func (b bound) shift(position number.Number, direction int, zone *time.Location) number.Number {
	if !b.isDuration() {
		return position.Add(b.amount.Mul(number.Int(int64(direction * b.sign))))
	}
	t, _ := position.Int64() // measure has made it
	return number.Int(int64(b.duration.Add(stream.Time(t), direction*b.sign, zone)))
}

// isMeasured reports whether f needs to know how far apart the rows are.
func (f *frame) isMeasured() bool { return f.isRange && (f.from.sign != 0 || f.to.sign != 0) }

// measure returns the position of a row whose --order has the value v.
func (f *frame) measure(v value.Value, zone *time.Location) (number.Number, error) {
	v = v.Unwrapped()
	if !f.from.isDuration() && !f.to.isDuration() {
		if n, ok := v.Number(); ok {
			return n, nil
		}
		return number.Number{}, fmt.Errorf("%s is not a number; for dates, give --range a duration such as -7d..0", v)
	}
	if date, ok := v.Date(zone); ok {
		return number.Int(int64(stream.TimeOf(date))), nil
	}
	t, err := clock.FromValue(v.JSON(), zone)
	if err != nil {
		return number.Number{}, fmt.Errorf("--range with a duration needs ISO dates or Unix times: %w", err)
	}
	return number.Int(int64(t)), nil
}

// An extent is the rows of a group from one place up to another.
type extent struct{ start, end int }

// frameOf returns the rows that are reduced for the one at a place.
func (w *window) frameOf(place int) extent {
	e := extent{0, len(w.rows)}
	if w.frame.from.isSet {
		e.start = w.edge(place, &w.frame.from, 0)
	}
	if w.frame.to.isSet {
		e.end = w.edge(place, &w.frame.to, 1)
	}
	e.end = max(e.start, e.end)
	return e
}

// edge returns the first place that is at a bound, or if past is 1 the first that is beyond it.
func (w *window) edge(place int, b *bound, past int) int {
	r := w.rows[place]
	switch {
	case !w.frame.isRange:
		return max(0, min(len(w.rows), place+b.sign*b.rows+past))
	case b.sign == 0 || r.ranks[0].Rank == value.RankMissing:
		peers := w.peersOf(place)
		return [...]int{peers.start, peers.end}[past]
	}
	direction := 1
	if w.order[0].descending {
		direction = -1
	}
	limit := b.shift(r.position, direction, w.zone)
	return sort.Search(len(w.rows), func(i int) bool {
		if w.rows[i].ranks[0].Rank == value.RankMissing {
			return i > place
		}
		return direction*w.rows[i].position.Cmp(limit) >= past
	})
}
