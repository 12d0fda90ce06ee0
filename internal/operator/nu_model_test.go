package operator_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/nu"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// modelKeyOrder is the order of text, but for groups and folds it is that of the values which the parts spell.
func modelKeyOrder(begin *stream.Event) func(a, b string) int {
	if begin.Field("folded") == nil {
		return strings.Compare
	}
	parts := func(key string) (values []value.Value) {
		for part := range strings.SplitSeq(key, ":") {
			if part == "%00" {
				values = append(values, value.NullValue)
			} else {
				values = append(values, value.FromText(strings.NewReplacer("%3A", ":", "%25", "%").Replace(part)))
			}
		}
		return values
	}
	return func(a, b string) int { return slices.CompareFunc(parts(a), parts(b), value.Value.Compare) }
}

// modelLast returns the rows of modelNu with --last.
func modelLast(h history, columns []string, keyOrder func(a, b string) int) (rows []any) {
	at := h[len(h)-1].time
	for _, l := range h {
		if l.op == stream.Span {
			at = l.time
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(h.last()), keyOrder) {
		row := map[string]any{"time": spelled(seconds(at)), "key": key, "@op": "update"}
		for _, column := range columns {
			if has(h.last()[key], column) {
				row[column] = get(h.last()[key], column)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// modelOrder orders rows in place, as --order does.
func modelOrder(rows []any, keys []string) {
	for _, key := range slices.Backward(keys) {
		column, descending := strings.CutSuffix(key, ",DESC")
		slices.SortStableFunc(rows, func(one, other any) int {
			a, b := one.(map[string]any)[column], other.(map[string]any)[column]
			if descending || a == nil || b == nil { // null is the least value, and comes last
				a, b = b, a
			}
			return value.Of([]byte(streamtest.Encode(a))).Compare(value.Of([]byte(streamtest.Encode(b))))
		})
	}
}

// checkNu compares nu with the model, plain and then with flags drawn at random.
func checkNu(t *rapid.T, events []*stream.Event, paths []string) {
	options := nu.Options{Columns: append([]string{"time", "key", "@op"}, paths...), Format: "jsonl", Epoch: true}
	want := modelNu(modelOf(events), paths, modelKeyOrder(events[0]))
	check := func() {
		var rows []any
		for row := range strings.Lines(table(t, events, options)) {
			rows = append(rows, streamtest.Decode([]byte(row)))
		}
		if !slices.EqualFunc(rows, want, reflect.DeepEqual) {
			t.Fatalf("nu %+v on\n%s\nprinted %v\nand not %v", options, streamtest.Text(t, events), rows, want)
		}
	}
	check()

	if options.Last = rapid.Bool().Draw(t, "last"); options.Last {
		want = modelLast(modelOf(events), paths, modelKeyOrder(events[0]))
	}
	for range rapid.IntRange(0, 2).Draw(t, "keys") {
		options.Order = append(options.Order, rapid.SampledFrom(options.Columns).Draw(t, "key")+rapid.SampledFrom([]string{"", ",DESC"}).Draw(t, "direction"))
	}
	modelOrder(want, options.Order)
	if rapid.Bool().Draw(t, "limited") {
		options.Limit = new(rapid.IntRange(0, 4).Draw(t, "limit"))
		want = want[:min(len(want), *options.Limit)]
	}
	check()

	options.Format, options.NoHeader, options.Null = "tsv", true, new(`\N`)
	for i, row := range slices.Collect(strings.Lines(table(t, events, options))) {
		for j, cell := range strings.Split(strings.TrimSuffix(row, "\n"), "\t") {
			if v, present := want[i].(map[string]any)[options.Columns[j]]; (present && v == nil) != (cell == `\N`) {
				t.Fatalf("nu --null printed %q for %v", row, want[i])
			}
		}
	}
}
