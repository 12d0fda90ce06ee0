package operator_test

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

type reducer struct{ path, function string }

func (r reducer) result() string { return r.path + "." + r.function }

// clashes reports whether one result would stand at or inside the other, which the operators refuse.
func (r reducer) clashes(other reducer) bool {
	return record.Covers(r.result(), other.result()) || record.Covers(other.result(), r.result())
}

func drawReducers(t *rapid.T, paths, functions []string) (reducers []reducer, args, results []string) {
	for range rapid.IntRange(1, 3).Draw(t, "reducers") {
		r := reducer{rapid.SampledFrom(paths).Draw(t, "path"), rapid.SampledFrom(functions).Draw(t, "function")}
		if !slices.ContainsFunc(reducers, r.clashes) {
			reducers, args, results = append(reducers, r), append(args, r.path+","+r.function), append(results, r.result())
		}
	}
	return reducers, args, results
}

// reduce computes the functions that need only a list of values. nil is no result.
func reduce(function string, values []any) any {
	numbers := rationals(values)
	slices.SortFunc(numbers, (*big.Rat).Cmp)
	rank := map[string]float64{"MIN": 0, "P25": .25, "MEDIAN": .5, "P90": .9, "MAX": 1}
	switch n := len(numbers); {
	case function == "CNT":
		return spelled(count(len(values)))
	case function == "CNT_DISTINCT":
		distinct, _ := reduce("UNIQUE", values).([]any)
		return spelled(count(len(distinct)))
	case len(values) == 0:
		return nil
	case function == "FIRST":
		return values[0]
	case function == "LAST":
		return values[len(values)-1]
	case function == "UNIQUE":
		byKey := map[string][]any{}
		for _, v := range values {
			byKey[text(byValue(v))] = append(byKey[text(byValue(v))], v)
		}
		var distinct []any
		for _, equal := range byKey {
			distinct = append(distinct, label(equal))
		}
		slices.SortFunc(distinct, func(a, b any) int {
			return value.Of([]byte(streamtest.Encode(a))).Compare(value.Of([]byte(streamtest.Encode(b))))
		})
		return distinct
	case strings.HasSuffix(function, "_ANY") && n > 0:
		return reduce(function[:3], values)
	case strings.HasSuffix(function, "_ANY"):
		return extremeText(function, values)
	case n == 0:
		return nil
	case function == "SUM":
		return spelled(sum(numbers...))
	case function == "AVG":
		return spelled(over(sum(numbers...), count(n)))
	case function == "MEDIAN_CONT":
		return spelled(over(sum(numbers[(n-1)/2], numbers[n/2]), count(2)))
	case function == "STDDEV_SAMP" && n == 1:
		return nil
	case function == "STDDEV" || function == "STDDEV_SAMP":
		mean, squares := over(sum(numbers...), count(n)), new(big.Rat)
		for _, x := range numbers {
			squares.Add(squares, times(minus(x, mean), minus(x, mean)))
		}
		variance, _ := over(squares, count(n-strings.Count(function, "SAMP"))).Float64()
		return spelled(new(big.Rat).SetFloat64(math.Sqrt(variance)))
	default:
		return spelled(numbers[max(1, int(math.Ceil(rank[function]*float64(n)-1e-9)))-1])
	}
}

func extremeText(function string, values []any) any {
	var texts []string
	for _, v := range values {
		if s, isText := v.(string); isText {
			texts = append(texts, s)
		}
	}
	switch {
	case texts == nil:
		return nil
	case function == "MIN_ANY":
		return slices.Min(texts)
	}
	return slices.Max(texts)
}

// byValue spells equal numbers alike.
func byValue(v any) any {
	switch v := v.(type) {
	case json.Number:
		return spelled(rational(v))
	case []any:
		list := slices.Clone(v)
		for i := range list {
			list[i] = byValue(list[i])
		}
		return list
	}
	return v
}

// label returns the value that stands for some equal ones, which is text only if they all are.
func label(equal []any) any {
	for _, v := range equal {
		if _, isText := v.(string); !isText {
			return byValue(v)
		}
	}
	return equal[0]
}

// groupID returns the part of a key that a value gives.
func groupID(v any) string {
	if v == nil || v == "" {
		return "%00"
	}
	return strings.NewReplacer("%", "%25", ":", "%3A").Replace(text(byValue(v)))
}

// withoutNotes drops what one reducer tells the next, so that random chains are not refused as misleading.
func withoutNotes(out stream.Sink) stream.Sink {
	return stream.SinkFunc(func(e *stream.Event) error {
		switch e.Op {
		case stream.Begin:
			e = operator.WithList(operator.WithList(e, operator.SumsField, nil), "names", nil)
		case stream.Span:
			e = &stream.Event{Time: e.Time, Op: e.Op}
		}
		return out.Write(e)
	})
}
