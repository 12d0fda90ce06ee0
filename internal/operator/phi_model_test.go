package operator_test

import (
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/stream"
)

func drawPhi(t *rapid.T, paths []string) stage {
	lengths := map[string]stream.Time{"s5": 5e6, "10s": 10e6, "s25": 25e6, "m1": 60e6, "all": 1e15}
	duration := rapid.SampledFrom([]string{"s5", "10s", "s25", "m1", "all"}).Draw(t, "duration")
	reducers, args, results := drawReducers(t, paths, phi.Funcs)
	return stage{
		fmt.Sprint("phi ", duration, args),
		func(out stream.Sink) (stream.Sink, error) {
			return phi.New(phi.Options{Duration: duration, Args: args, Zone: utc}, out, fault.Quiet)
		},
		func(h history) history { return modelPhi(h, lengths[duration], reducers) },
		results,
	}
}

func modelPhi(h history, length stream.Time, reducers []reducer) history {
	begin, end := h[0].time, h[len(h)-1].time
	out := history{}.mark(begin, stream.Begin)
	for start := begin; start < end || start <= h[len(h)-2].time; start += length {
		before := state{}
		var inside history
		for _, l := range h[:len(h)-1] {
			if l.time < start || l.op == stream.State && start == begin {
				before = l.state
			} else if l.time < start+length {
				inside = append(inside, l)
			}
		}
		s := span{start, min(start+length, end), before, inside.mark(min(start+length, end), stream.End)}
		out = out.mark(start, stream.Span).become(start, false, s.results(reducers)).mark(start, stream.Tick)
	}
	return out.mark(end, stream.End)
}

// A span holds its lines, closed by an end, and the state before them.
type span struct {
	start, end stream.Time
	before     state
	lines      history
}

func (s span) deltas() history {
	return slices.DeleteFunc(slices.Clone(s.lines), func(l line) bool { return !l.op.HasKey() })
}

func (s span) results(reducers []reducer) state {
	results := maps.Clone(s.before)
	for _, l := range s.deltas() {
		if l.op != stream.Delete {
			results[l.key] = l.state[l.key]
		}
	}
	for key, record := range results {
		created := slices.ContainsFunc(s.lines, func(l line) bool { return l.key == key && l.op == stream.Create })
		if !created && slices.ContainsFunc(s.lines, func(l line) bool { return l.key == key && l.op == stream.Delete && l.time == s.start }) {
			delete(results, key)
			continue
		}
		for _, r := range reducers {
			record = without(record, r.path)
		}
		for _, r := range reducers {
			if result := s.reduce(key, r); result != nil {
				record = set(record, r.result(), result)
			}
		}
		results[key] = record
	}
	return results
}

func (s span) samples(key, path string) []any {
	held := get(s.before[key], path)
	samples, spanned := []any{held}, false
	take := func(t stream.Time) {
		if t == s.start {
			samples[0] = nil
		}
		samples = append(samples, held)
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
	return slices.DeleteFunc(samples, func(v any) bool { return v == nil })
}

func (s span) reduce(key string, r reducer) any {
	samples := s.samples(key, r.path)
	var held, numeric stream.Time
	weighted, since, v := new(big.Rat), s.start, get(s.before[key], r.path)
	for _, l := range s.deltas().mark(s.end, stream.End) {
		if v != nil {
			held += l.time - since
		}
		if n := rational(v); n != nil {
			numeric, weighted = numeric+l.time-since, sum(weighted, times(n, seconds(l.time-since)))
		}
		since, v = l.time, get(l.state[key], r.path)
	}
	numbers := rationals(samples)
	withBase := rationals(append([]any{get(s.before[key], r.path)}, samples...))
	switch {
	case r.function == "DUR":
		return spelled(seconds(held))
	case !slices.Contains([]string{"PAVG", "INC", "RATE"}, r.function):
		return reduce(r.function, samples)
	case len(numbers) == 0 || r.function == "RATE" && s.end == s.start:
		return nil
	case r.function == "PAVG" && numeric == 0:
		return spelled(numbers[len(numbers)-1])
	case r.function == "PAVG":
		return spelled(over(weighted, seconds(numeric)))
	case r.function == "INC":
		return spelled(minus(numbers[len(numbers)-1], withBase[0]))
	}
	growth := new(big.Rat)
	for i, n := range withBase[1:] {
		if n.Cmp(withBase[i]) >= 0 {
			n = minus(n, withBase[i])
		}
		growth.Add(growth, n)
	}
	return spelled(over(growth, seconds(s.end-s.start)))
}
