package operator_test

import (
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A phiModel is one call of phi. Every span is computed afresh from the whole history.
type phiModel struct {
	t            *rapid.T
	step         clock.Duration // from one span's start to the next; zero for all
	overlap      int
	align, whole bool
	by           string
	fold         []string
	zone         *time.Location
	reducers     []reducer
}

// bounds returns where span n starts and ends, if the window does not cut it short.
func (m phiModel) bounds(begin stream.Time, n int) (start, end stream.Time) {
	switch {
	case m.step == (clock.Duration{}):
		return begin + stream.Time(n)*1e15, begin + stream.Time(n+1)*1e15
	case m.align: // the clock's own tests have the round times
		grid := operator.AlignedGrid(begin, m.step, m.zone)
		return grid.At(n), grid.At(n + m.overlap)
	}
	return m.step.Add(begin, n, m.zone), m.step.Add(begin, n+m.overlap, m.zone)
}

func (m phiModel) run(h history) history {
	begin, end := h[0].time, h[len(h)-1].time
	n := 0
	if start, _ := m.bounds(begin, 0); m.whole && start < begin {
		n++
	}
	first, _ := m.bounds(begin, n)
	out := history{}.mark(min(first, end), stream.Begin)
	for ; ; n++ {
		start, stop := m.bounds(begin, n)
		if m.whole && stop > end {
			return out.mark(min(start, end), stream.End)
		}
		if !h.reaches(start) {
			return out.mark(end, stream.End)
		}
		parts := m.parts(h, start, stop)
		seen := operator.Observation{Unobserved: slices.DeleteFunc(slices.Clone(parts[len(parts)-1].seen.Unobserved), func(class string) bool {
			return slices.ContainsFunc(parts, func(p part) bool { return !p.seen.Unobserved.Has(class) })
		})}
		if !seen.Unobserved.All() {
			out = out.mark(start, stream.Span).become(start, false, m.results(h, parts)).observe(start, seen)
		} else if !seen.Equal(out.seen()) {
			out = out.observe(start, seen)
		}
	}
}

// reaches reports whether a span that starts at t exists.
func (h history) reaches(t stream.Time) bool { return t < h[len(h)-1].time || t <= h[len(h)-2].time }

// A part is a time in which nothing changes. Its line has its start, and all that holds then.
// Only one at the end of the window can have no length.
type part struct {
	line
	length stream.Time
}

// parts cuts a span at each line, and wherever the calendar value changes, by reading the clock every quarter of an hour.
func (m phiModel) parts(h history, start, stop stream.Time) (parts []part) {
	const quarter = 15 * clock.Minute
	end := h[len(h)-1].time
	for t := max(start, h[0].time); t < stop && h.reaches(t); {
		p, next := part{}, min(stop, end)
		for _, l := range h {
			if l.time <= t {
				p.line = l
			} else {
				next = min(next, l.time)
			}
		}
		if m.fold != nil {
			_, offset := t.In(m.zone).Zone()
			change := t - (t+stream.Time(offset)*stream.Second)%quarter + quarter
			for change < next && m.slot(change) == m.slot(t) {
				change += quarter
			}
			next = min(next, change)
		}
		p.time, p.length = t, next-t
		parts = append(parts, p)
		if next == t {
			break
		}
		t = next
	}
	return parts
}

func (m phiModel) calendar(t stream.Time) map[string]int {
	local := t.In(m.zone)
	return map[string]int{"hour": local.Hour(), "day": local.Day(), "month": int(local.Month()), "weekday": []int{7, 1, 2, 3, 4, 5, 6}[local.Weekday()]}
}

func (m phiModel) slot(t stream.Time) (suffix string) {
	for _, name := range m.fold {
		suffix += ":" + strconv.Itoa(m.calendar(t)[name])
	}
	return suffix
}

func (l line) observes(key string) bool {
	class, _ := stream.SplitKey(key)
	return !l.seen.Unobserved.Has(class)
}

// lane returns the key of the result that a record's time in a part goes to, or "".
func (m phiModel) lane(p part, key string) string {
	switch {
	case p.state[key] == nil || !p.observes(key):
		return ""
	case m.by != "":
		return key + ":" + groupID(get(p.state[key], m.by)) + m.slot(p.time)
	}
	return key + m.slot(p.time)
}

func (m phiModel) results(h history, parts []part) state {
	last, results := parts[len(parts)-1], state{}
	records := state{}
	for _, l := range h {
		if l.time <= last.time && l.state[l.key] != nil {
			records[l.key] = l.state[l.key]
		}
	}
	for key, rest := range records {
		lanes := map[string]part{} // the last part of each
		for _, p := range parts {
			lanes[m.lane(p, key)] = p
		}
		delete(lanes, "")
		for lane, p := range lanes {
			record := rest
			for _, r := range m.reducers {
				record = without(record, r.path)
			}
			for _, name := range m.fold {
				record = set(record, name, spelled(count(m.calendar(p.time)[name])))
			}
			if m.by != "" {
				record = without(record, m.by)
				if v := get(p.state[key], m.by); groupID(v) != "%00" {
					record = set(record, m.by, byValue(v))
				}
			}
			for _, r := range m.reducers {
				if result := m.reduce(h, parts, key, lane, p.time, r); result != nil {
					record = set(record, r.result(), result)
				}
			}
			results[lane] = record
		}
	}
	return results
}

// A timed value has either the time at which it was sampled, or that for which it held.
type timed struct {
	value any
	time  stream.Time
}

func valuesOf(list []timed) (values []any) {
	for _, v := range list {
		values = append(values, v.value)
	}
	return values
}

// values returns what a path did in one lane.
func (m phiModel) values(h history, parts []part, key, lane, path string) (samples, stays []timed) {
	var before *part // the last observed one
	for i, p := range parts {
		if i > 0 && m.slot(p.time) != m.slot(parts[i-1].time) {
			before = nil
		}
		if v := get(p.state[key], path); m.lane(p, key) == lane {
			continues := before != nil && m.lane(*before, key) == lane && reflect.DeepEqual(v, get(before.state[key], path)) &&
				!slices.ContainsFunc(h, func(l line) bool {
					return before.time < l.time && l.time <= p.time && (l.op == stream.Span || l.op == stream.Delete && l.key == key)
				})
			if v != nil && !continues {
				samples = append(samples, timed{v, p.time})
			}
			stays = append(stays, timed{v, p.length})
		}
		if p.observes(key) {
			before = &parts[i]
		}
	}
	return samples, stays
}

// moves returns, by their time, the steps that INC, GROWTH or RATE adds up over the whole history.
func (m phiModel) moves(h history, key string, r reducer) map[stream.Time]*big.Rat {
	var last, peak *big.Rat
	readAt := stream.MinTime
	for _, l := range h {
		if l.op == stream.State && l.key == key {
			last = rational(get(l.state[key], r.path))
		}
	}
	moves, steepest, unseen := map[stream.Time]*big.Rat{}, new(big.Rat), false
	for _, p := range (phiModel{}).parts(h, h[0].time, stream.MaxTime) {
		n := rational(get(p.state[key], r.path))
		unseen = unseen || !p.observes(key)
		if n == nil || !p.observes(key) {
			continue
		}
		if n.Sign() != 0 && slices.ContainsFunc(h, func(l line) bool {
			created := rational(get(l.state[key], r.path))
			return l.op == stream.Create && l.key == key && l.time <= p.time && l.time > readAt && created != nil && created.Sign() == 0
		}) {
			m.t.Skip("this may be a new total, which has a test of its own")
		}
		readAt = p.time
		if last == nil {
			last = n
		}
		move := minus(n, last)
		switch {
		case move.Sign() == 0 || r.function == "INC":
		case r.function == "RISES":
			move = count(max(0, move.Sign()))
		case r.function == "FALLS":
			move = count(max(0, -move.Sign()))
		case r.function == "GROWTH32":
			move = sum(move, count(max(0, -move.Sign())<<32))
		case peak != nil && n.Cmp(peak) >= 0 && n.Cmp(steepest) > 0: // the fall was a glitch
			move, peak = minus(move, peak), nil
		case move.Sign() < 0 && minus(last, n).Cmp(over(last, count(10))) > 0:
			if steepest.Sign() > 0 && n.Cmp(steepest) > 0 {
				m.t.Skip("such growth may be put off to a later span, which has a test of its own")
			}
			move, peak = n, last
		default:
			steepest, peak = slices.MaxFunc([]*big.Rat{steepest, move}, (*big.Rat).Cmp), nil
		}
		if !unseen || r.function != "RATE" {
			moves[p.time] = move
		}
		last, unseen = n, false
	}
	return moves
}

// followsOutage reports whether t lies in a span of an earlier phi that is the first after unobserved time.
func (h history) followsOutage(t stream.Time, key string) (follows bool) {
	for _, l := range h {
		if l.op == stream.Span && l.time <= t {
			follows = !l.observes(key)
		}
	}
	return follows
}

// timeWhere adds up the stays whose values pass a test.
func timeWhere(stays []timed, test func(v any) bool) (total stream.Time) {
	for _, stay := range stays {
		if test(stay.value) {
			total += stay.time
		}
	}
	return total
}

// reduce returns a result of the lane that a record was in at some time.
func (m phiModel) reduce(h history, parts []part, key, lane string, at stream.Time, r reducer) any {
	samples, stays := m.values(h, parts, key, lane, r.path)
	var length stream.Time
	var steps map[stream.Time]*big.Rat
	addsSteps := slices.Contains([]string{"INC", "GROWTH", "GROWTH32", "RISES", "FALLS"}, r.function)
	if addsSteps || r.function == "RATE" {
		steps = m.moves(h, key, r)
	}
	moves, integral := new(big.Rat), new(big.Rat)
	for _, p := range parts {
		if p.observes(key) && m.slot(p.time) == m.slot(at) && (r.function != "RATE" || !h.followsOutage(p.time, key)) {
			length += p.length
		}
		if step := steps[p.time]; step != nil && m.lane(p, key) == lane {
			moves = sum(moves, step)
		}
	}
	for _, stay := range stays {
		if n := rational(stay.value); n != nil {
			integral = sum(integral, times(n, seconds(stay.time)))
		}
	}
	numbers, numeric := rationals(valuesOf(samples)), timeWhere(stays, func(v any) bool { return rational(v) != nil })
	switch f := r.function; {
	case slices.Contains([]string{"START", "END", "FIRSTSEEN", "LASTSEEN"}, f):
		return m.edge(parts, key, lane, r)
	case f == "DUR":
		return spelled(seconds(timeWhere(stays, func(v any) bool { return v != nil })))
	case slices.Contains([]string{"MIN", "MAX", "SUM", "AVG", "FIRST", "LAST", "CNT", "UNIQUE", "CNT_DISTINCT"}, f):
		return reduce(f, valuesOf(samples))
	case len(numbers) == 0 || f == "RATE" && length == 0:
		return nil
	case addsSteps:
		return spelled(moves)
	case f == "RATE":
		return spelled(over(moves, seconds(length)))
	case f == "INTEGRAL":
		return spelled(integral)
	case f == "SPANAVG" && length > 0:
		return spelled(over(integral, seconds(length)))
	case f == "ARGMIN" || f == "ARGMAX":
		extreme := map[string]*big.Rat{"ARGMIN": slices.MinFunc(numbers, (*big.Rat).Cmp), "ARGMAX": slices.MaxFunc(numbers, (*big.Rat).Cmp)}[f]
		i := slices.IndexFunc(samples, func(s timed) bool { return rational(s.value) != nil && rational(s.value).Cmp(extreme) == 0 })
		return samples[i].time.In(m.zone).Format(time.RFC3339Nano)
	case f == "STDDEV":
		return timeDeviation(stays, integral, numeric)
	case numeric == 0:
		return spelled(numbers[len(numbers)-1])
	case f == "PAVG":
		return spelled(over(integral, seconds(numeric)))
	}
	percent := map[string]stream.Time{"P1": 1, "P25": 25, "MEDIAN": 50, "P99": 99}[r.function]
	slices.SortFunc(numbers, (*big.Rat).Cmp)
	return spelled(numbers[slices.IndexFunc(numbers, func(limit *big.Rat) bool {
		return 100*timeWhere(stays, func(v any) bool { return rational(v) != nil && rational(v).Cmp(limit) <= 0 }) >= percent*numeric
	})])
}

// edge returns a result that depends only on the first or the last part with a value.
func (m phiModel) edge(parts []part, key, lane string, r reducer) any {
	var valued []int
	for i, p := range parts {
		if m.lane(p, key) == lane && get(p.state[key], r.path) != nil {
			valued = append(valued, i)
		}
	}
	if valued == nil {
		return nil
	}
	first, last := valued[0], valued[len(valued)-1]
	switch {
	case r.function == "FIRSTSEEN":
		return parts[first].time.In(m.zone).Format(time.RFC3339Nano)
	case r.function == "LASTSEEN":
		return (parts[last].time + parts[last].length).In(m.zone).Format(time.RFC3339Nano)
	case r.function == "START" && first == 0:
		return get(parts[first].state[key], r.path)
	case r.function == "END" && last == len(parts)-1:
		return get(parts[last].state[key], r.path)
	}
	return nil
}

func timeDeviation(stays []timed, integral *big.Rat, length stream.Time) any {
	if length == 0 {
		return spelled(count(0))
	}
	mean, squares := over(integral, seconds(length)), new(big.Rat)
	for _, stay := range stays {
		if n := rational(stay.value); n != nil {
			squares = sum(squares, times(times(minus(n, mean), minus(n, mean)), seconds(stay.time)))
		}
	}
	variance, _ := over(squares, seconds(length)).Float64()
	return spelled(new(big.Rat).SetFloat64(math.Sqrt(variance)))
}
