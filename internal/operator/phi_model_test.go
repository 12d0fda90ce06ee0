package operator_test

import (
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// A phiModel is one call of phi. Every span is computed afresh from the whole history.
type phiModel struct {
	step         clock.Duration // from one span's start to the next; zero for all
	overlap      int
	align, whole bool
	fold         []string
	zone         *time.Location
	reducers     []reducer
}

// bounds returns where span n starts and ends, if the window does not cut it short.
func (m phiModel) bounds(begin stream.Time, n int) (start, end stream.Time) {
	if m.step == (clock.Duration{}) {
		return begin + stream.Time(n)*1e15, begin + stream.Time(n+1)*1e15
	}
	if m.align {
		begin = m.step.Align(begin, m.zone)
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
		out = out.mark(start, stream.Span).become(start, false, m.results(h, start, stop)).mark(start, stream.Tick)
	}
}

// reaches reports whether a span that starts at t exists.
func (h history) reaches(t stream.Time) bool { return t < h[len(h)-1].time || t <= h[len(h)-2].time }

// A span holds its lines, closed by an end, and the state before them. The window has it from known on.
type span struct {
	start, known, end stream.Time
	before            state
	lines             history
}

func (h history) span(start, stop stream.Time) span {
	s := span{start: start, known: max(start, h[0].time), end: min(stop, h[len(h)-1].time), before: state{}}
	for _, l := range h[1 : len(h)-1] {
		if l.time < start || l.op == stream.State {
			s.before = l.state
		} else if l.time < stop {
			s.lines = append(s.lines, l)
		}
	}
	s.lines = s.lines.mark(s.end, stream.End)
	return s
}

func (m phiModel) calendar(t stream.Time) (suffix string, fields map[string]int) {
	local := t.In(m.zone)
	fields = map[string]int{"hour": local.Hour(), "day": local.Day(), "month": int(local.Month()), "weekday": []int{7, 1, 2, 3, 4, 5, 6}[local.Weekday()]}
	for _, name := range m.fold {
		suffix += ":" + strconv.Itoa(fields[name])
	}
	return suffix, fields
}

// visits cuts a span wherever the calendar value changes, by reading the clock every quarter of an hour.
func (m phiModel) visits(h history, start, stop stream.Time) map[string][]span {
	if m.fold == nil {
		return map[string][]span{"": {h.span(start, stop)}}
	}
	const quarter = 15 * clock.Minute
	_, offset := start.In(m.zone).Zone()
	found := map[string][]span{}
	for from := max(start, h[0].time); from < stop && h.reaches(from); {
		suffix, _ := m.calendar(from)
		to := from - (from+stream.Time(offset)*stream.Second)%quarter
		for now := suffix; now == suffix; now, _ = m.calendar(to) {
			to += quarter
		}
		found[suffix], from = append(found[suffix], h.span(from, min(to, stop))), to
	}
	return found
}

func (m phiModel) results(h history, start, stop stream.Time) state {
	whole := h.span(start, stop)
	records, results := maps.Clone(whole.before), state{}
	for _, l := range whole.deltas() {
		if l.op != stream.Delete {
			records[l.key] = l.state[l.key]
		}
	}
	for suffix, visits := range m.visits(h, start, stop) {
		for key, record := range records {
			if !slices.ContainsFunc(visits, func(s span) bool { return s.has(key) }) {
				continue
			}
			for _, r := range m.reducers {
				record = without(record, r.path)
			}
			_, fields := m.calendar(visits[0].known)
			for _, name := range m.fold {
				record = set(record, name, spelled(count(fields[name])))
			}
			for _, r := range m.reducers {
				if result := m.reduce(visits, key, r); result != nil {
					record = set(record, r.result(), result)
				}
			}
			results[key+suffix] = record
		}
	}
	return results
}

func (s span) deltas() history {
	return slices.DeleteFunc(slices.Clone(s.lines), func(l line) bool { return !l.op.HasKey() })
}

func (s span) has(key string) bool {
	created := slices.ContainsFunc(s.lines, func(l line) bool { return l.key == key && l.op == stream.Create })
	leftAtOnce := slices.ContainsFunc(s.lines, func(l line) bool { return l.key == key && l.op == stream.Delete && l.time == s.start })
	return created || s.before[key] != nil && !leftAtOnce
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

func (s span) samples(key, path string) []timed {
	held := get(s.before[key], path)
	samples, spanned := []timed{{held, s.known}}, false
	take := func(t stream.Time) {
		if t == s.start {
			samples[0].value = nil
		}
		samples = append(samples, timed{held, t})
	}
	for i, l := range s.lines[:len(s.lines)-1] {
		spanned = spanned || l.op == stream.Span
		if v := get(l.state[key], path); l.key == key && !reflect.DeepEqual(v, held) {
			if held = v; !spanned {
				take(l.time)
			}
		}
		if spanned && s.lines.endsInstant(i) {
			take(l.time)
			spanned = false
		}
	}
	return slices.DeleteFunc(samples, func(v timed) bool { return v.value == nil })
}

// stays ends with the value at the span's end, even if that is none.
func (s span) stays(key, path string) (stays []timed) {
	since, v := s.known, get(s.before[key], path)
	for _, l := range s.deltas().mark(s.end, stream.End) {
		stays = append(stays, timed{v, l.time - since})
		since, v = l.time, get(l.state[key], path)
	}
	return stays
}

// moves adds up a counter's moves, by the rule of INC, RATE or GROWTH.
func (s span) moves(key string, r reducer) *big.Rat {
	readings := rationals(append([]any{get(s.before[key], r.path)}, valuesOf(s.samples(key, r.path))...))
	total := new(big.Rat)
	for i := 1; i < len(readings); i++ {
		from, to := readings[i-1], readings[i]
		fall := minus(from, to)
		if fall.Sign() > 0 && (r.function == "RATE" || r.function == "GROWTH" && fall.Cmp(over(from, count(10))) > 0) {
			from = new(big.Rat)
		}
		total = sum(total, minus(to, from))
	}
	return total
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

func (m phiModel) reduce(visits []span, key string, r reducer) any {
	var samples, stays []timed
	var length stream.Time
	moves, integral := new(big.Rat), new(big.Rat)
	for _, s := range visits {
		samples, stays = append(samples, s.samples(key, r.path)...), append(stays, s.stays(key, r.path)...)
		length, moves = length+s.end-s.known, sum(moves, s.moves(key, r))
	}
	for _, stay := range stays {
		if n := rational(stay.value); n != nil {
			integral = sum(integral, times(n, seconds(stay.time)))
		}
	}
	numbers, numeric := rationals(valuesOf(samples)), timeWhere(stays, func(v any) bool { return rational(v) != nil })
	switch f := r.function; {
	case f == "DUR":
		return spelled(seconds(timeWhere(stays, func(v any) bool { return v != nil })))
	case slices.Contains([]string{"MIN", "MAX", "SUM", "AVG", "FIRST", "LAST", "CNT", "UNIQUE"}, f):
		return reduce(f, valuesOf(samples))
	case len(numbers) == 0 || f == "RATE" && length == 0:
		return nil
	case f == "INC" || f == "GROWTH":
		return spelled(moves)
	case f == "RATE":
		return spelled(over(moves, seconds(length)))
	case f == "INTEGRAL":
		return spelled(integral)
	case f == "SPANAVG" && length == 0:
		return spelled(sum(rationals([]any{stays[len(stays)-1].value})...))
	case f == "SPANAVG":
		return spelled(over(integral, seconds(length)))
	case f == "ARGMIN" || f == "ARGMAX":
		extreme := map[string]*big.Rat{"ARGMIN": slices.MinFunc(numbers, (*big.Rat).Cmp), "ARGMAX": slices.MaxFunc(numbers, (*big.Rat).Cmp)}[f]
		i := slices.IndexFunc(samples, func(s timed) bool { return rational(s.value) != nil && rational(s.value).Cmp(extreme) == 0 })
		return samples[i].time.In(m.zone).Format(time.RFC3339Nano)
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
