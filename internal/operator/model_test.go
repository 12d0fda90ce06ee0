// Package operator_test checks the operators against a model that is written
// straight from docs/operators.md and the pages it links to. It keeps the whole
// decoded state after every line, and computes each answer afresh.
package operator_test

import (
	"encoding/json"
	"maps"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/deltapipe/deltapipe/internal/operator"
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
	// seen is what the last mark said, this line included.
	seen operator.Observation
}

type history []line

func modelOf(events []*stream.Event) (h history) {
	var seen operator.Observation
	for _, step := range streamtest.Replay(events) {
		if now, isMark := operator.ObservationOf(step.Event); isMark {
			seen = now
		}
		h = append(h, line{step.Time, step.Op, step.Key, step.State, seen})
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
	return append(h, line{t, op, "", h.last(), h.seen()})
}

func (h history) seen() (seen operator.Observation) {
	if len(h) > 0 {
		seen = h[len(h)-1].seen
	}
	return seen
}

// observe appends a mark.
func (h history) observe(t stream.Time, seen operator.Observation) history {
	return append(h, line{t, stream.Tick, "", h.last(), seen})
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
		h = append(h, line{t, op, key, now, h.seen()})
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

func text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return streamtest.Encode(v)
}

// modelNu returns the rows of: nu --format jsonl --epoch time key @op COLUMNS
func modelNu(h history, columns []string, keyOrder func(a, b string) int) (rows []any) {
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
		for _, key := range slices.SortedFunc(maps.Keys(keys), keyOrder) {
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
