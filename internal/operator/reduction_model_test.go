package operator_test

import (
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"slices"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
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
		distinct := slices.CompactFunc(sorted, reflect.DeepEqual)
		return slices.DeleteFunc(slices.Clone(distinct), func(v any) bool {
			return slices.ContainsFunc(distinct, func(other any) bool {
				return reflect.DeepEqual(byValue(v), byValue(other)) && isPreferred(text(other), text(v))
			})
		})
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

func isPreferred(spelling, other string) bool {
	return len(spelling) < len(other) || len(spelling) == len(other) && spelling < other
}
