// Package operator_test checks the operators against a model that is written
// straight from docs/operators.md and the pages it links to. It keeps the whole
// decoded state after every line, and computes each answer afresh.
package operator_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

type state = streamtest.State

// A line is one event of a model history, with the whole state after it.
type line struct {
	time  stream.Time
	op    stream.Op
	key   string
	state state
}

type history []line

func modelOf(events []*stream.Event) (h history) {
	for _, step := range streamtest.Replay(events) {
		h = append(h, line{step.Time, step.Op, step.Key, step.State})
	}
	return h
}

func (h history) last() state {
	if len(h) == 0 {
		return state{}
	}
	return h[len(h)-1].state
}

func (h history) mark(t stream.Time, op stream.Op) history {
	return append(h, line{t, op, "", h.last()})
}

// become appends the lines that lead to a state.
func (h history) become(t stream.Time, checkpoint bool, next state) history {
	keys := maps.Clone(h.last())
	maps.Copy(keys, next)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		now := maps.Clone(h.last())
		op := stream.Update
		switch {
		case reflect.DeepEqual(now[key], next[key]):
			continue
		case next[key] == nil:
			op = stream.Delete
		case checkpoint:
			op = stream.State
		case now[key] == nil:
			op = stream.Create
		}
		if now[key] = next[key]; op == stream.Delete {
			delete(now, key)
		}
		h = append(h, line{t, op, key, now})
	}
	return h
}

// endsInstant reports whether line i is the last of an instant.
func (h history) endsInstant(i int) bool {
	closes := func(l line) bool { return l.op == stream.Tick || l.op == stream.End }
	return !closes(h[i]) && (closes(h[i+1]) || h[i+1].time != h[i].time)
}

func get(record any, path string) any {
	steps, _ := stream.ParsePath(path)
	v, _ := streamtest.Get(record, steps)
	return v
}

func has(record any, path string) bool {
	steps, _ := stream.ParsePath(path)
	_, ok := streamtest.Get(record, steps)
	return ok
}

func set(record any, path string, v any) any {
	steps, _ := stream.ParsePath(path)
	return streamtest.Set(record, steps, v)
}

// without removes a path that ends in a field.
func without(record any, path string) any {
	steps, _ := stream.ParsePath(path)
	if !has(record, path) {
		return record
	}
	parent, _ := streamtest.Get(record, steps[:len(steps)-1])
	rest := maps.Clone(parent.(map[string]any))
	delete(rest, steps[len(steps)-1].Field)
	return streamtest.Set(record, steps[:len(steps)-1], rest)
}

var numberPattern = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

func rational(v any) *big.Rat {
	text := ""
	switch v := v.(type) {
	case json.Number:
		text = string(v)
	case string:
		text = v
	case bool:
		text = map[bool]string{false: "0", true: "1"}[v]
	}
	if !numberPattern.MatchString(text) {
		return nil
	}
	r, _ := new(big.Rat).SetString(text)
	return r
}

func rationals(values []any) (numbers []*big.Rat) {
	for _, v := range values {
		if r := rational(v); r != nil {
			numbers = append(numbers, r)
		}
	}
	return numbers
}

func spelled(r *big.Rat) json.Number {
	if r.IsInt() {
		return json.Number(r.Num().String())
	}
	f, _ := r.Float64()
	return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
}

func count(n int) *big.Rat           { return big.NewRat(int64(n), 1) }
func seconds(t stream.Time) *big.Rat { return big.NewRat(int64(t), 1e6) }
func minus(a, b *big.Rat) *big.Rat   { return new(big.Rat).Sub(a, b) }
func times(a, b *big.Rat) *big.Rat   { return new(big.Rat).Mul(a, b) }
func over(a, b *big.Rat) *big.Rat    { return new(big.Rat).Quo(a, b) }

func sum(numbers ...*big.Rat) *big.Rat {
	total := new(big.Rat)
	for _, n := range numbers {
		total.Add(total, n)
	}
	return total
}

// reduce computes the functions that need only a list of values. nil is no result.
func reduce(function string, values []any) any {
	numbers := rationals(values)
	slices.SortFunc(numbers, (*big.Rat).Cmp)
	rank := map[string]float64{"MIN": 0, "P25": .25, "MEDIAN": .5, "P90": .9, "MAX": 1}
	switch n := len(numbers); {
	case function == "CNT":
		return spelled(count(len(values)))
	case len(values) == 0:
		return nil
	case function == "FIRST":
		return values[0]
	case function == "LAST":
		return values[len(values)-1]
	case function == "UNIQUE":
		sorted := slices.SortedFunc(slices.Values(values), func(a, b any) int {
			return value.Compare([]byte(streamtest.Encode(a)), []byte(streamtest.Encode(b)))
		})
		return slices.CompactFunc(sorted, func(a, b any) bool { return reflect.DeepEqual(a, b) })
	case n == 0:
		return nil
	case function == "SUM":
		return spelled(sum(numbers...))
	case function == "AVG":
		return spelled(over(sum(numbers...), count(n)))
	case function == "STDDEV":
		mean, squares := over(sum(numbers...), count(n)), new(big.Rat)
		for _, x := range numbers {
			squares.Add(squares, times(minus(x, mean), minus(x, mean)))
		}
		variance, _ := over(squares, count(n)).Float64()
		return spelled(new(big.Rat).SetFloat64(math.Sqrt(variance)))
	default:
		return spelled(numbers[max(1, int(math.Ceil(rank[function]*float64(n)-1e-9)))-1])
	}
}

// perRecord is sigma and pi: f returns a record's output, or nil. It is told the line.
func perRecord(h history, f func(i int, key string, record any) any) (out history) {
	for i, l := range h {
		if !l.op.HasKey() {
			out = out.mark(l.time, l.op)
			continue
		}
		next := state{}
		for key, record := range l.state {
			if result := f(i, key, record); result != nil {
				next[key] = result
			}
		}
		out = out.become(l.time, l.op == stream.State, next)
	}
	return out
}

func modelSigma(h history, mode string, holds func(key string, record any) bool) history {
	return perRecord(h, func(i int, key string, record any) any {
		first, last := i, i
		for h[first-1].state[key] != nil {
			first--
		}
		for last+1 < len(h) && h[last+1].state[key] != nil {
			last++
		}
		matches := func(l line) bool { return holds(key, l.state[key]) }
		kept := map[string]bool{
			"dynamic": holds(key, record),
			"static":  matches(h[first]),
			"ever":    slices.ContainsFunc(h[first:last+1], matches),
			"always":  !slices.ContainsFunc(h[first:last+1], func(l line) bool { return !matches(l) }),
		}
		if kept[mode] {
			return record
		}
		return nil
	})
}

type reducer struct{ path, function string }

func (r reducer) result() string { return r.path + "." + r.function }

func modelPsi(h history, by string, reducers []reducer) (out history) {
	for i, l := range h {
		if !l.op.HasKey() {
			out = out.mark(l.time, l.op)
		}
		if l.op == stream.State && h[i+1].op != stream.State {
			out = out.become(l.time, true, summarise(l.state, by, reducers))
		}
		if l.op != stream.End && h.endsInstant(i) {
			out = out.become(l.time, false, summarise(l.state, by, reducers))
		}
	}
	return out
}

func summarise(records state, by string, reducers []reducer) state {
	groups := map[string][]any{}
	if by == "" {
		groups["all"] = nil
	}
	for _, record := range records {
		id := "all"
		if v := get(record, by); by != "" && (v == nil || v == "") {
			id = "%00"
		} else if by != "" {
			id = strings.NewReplacer("%", "%25", ":", "%3A").Replace(text(v))
		}
		groups[id] = append(groups[id], record)
	}
	present := func(members []any, path string) (values []any) {
		for _, record := range members {
			if v := get(record, path); v != nil {
				values = append(values, v)
			}
		}
		return values
	}
	summaries := state{}
	for id, members := range groups {
		summary := set(nil, "CNT", spelled(count(len(members))))
		if by != "" && id != "%00" {
			summary = set(summary, by, reduce("UNIQUE", present(members, by)).([]any)[0])
		}
		for _, r := range reducers {
			if result := reduce(r.function, present(members, r.path)); result != nil {
				summary = set(summary, r.result(), result)
			} else if r.function == "SUM" {
				summary = set(summary, r.result(), json.Number("0"))
			}
		}
		summaries["group:"+id] = summary
	}
	return summaries
}

func text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return streamtest.Encode(v)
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

// modelNu returns the rows of: nu --format jsonl --epoch time key @op COLUMNS
func modelNu(h history, columns []string) (rows []any) {
	cells := func(record any) map[string]any {
		row := map[string]any{}
		for _, column := range columns {
			if has(record, column) {
				row[column] = get(record, column)
			}
		}
		return row
	}
	previous, spanned := state{}, false
	for i, l := range h[:len(h)-1] {
		if spanned = spanned || l.op == stream.Span; !h.endsInstant(i) {
			continue
		}
		keys := maps.Clone(previous)
		maps.Copy(keys, l.state)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			row, op := cells(keys[key]), "update"
			switch {
			case previous[key] == nil:
				op = "create"
			case l.state[key] == nil:
				op = "delete"
			case !spanned && reflect.DeepEqual(row, cells(previous[key])):
				continue
			}
			row["time"], row["key"], row["@op"] = spelled(seconds(l.time)), key, op
			rows = append(rows, row)
		}
		previous, spanned = l.state, false
	}
	return rows
}
