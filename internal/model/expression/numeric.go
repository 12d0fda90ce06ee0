package expression

import (
	"errors"
	"math"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

var (
	zero, one = number.Number{}, number.Int(1)
	half      = number.Scaled(5, -1)

	errNotNumeric = errors.New("not numeric")
)

// numeric holds the functions on numbers, which are as exact as the operators.
var numeric = map[string]func(args ...any) (any, error){
	"float": ofOne(func(n number.Number) number.Number { return n }),
	"int":   ofOne(truncated),
	"floor": ofOne(floor),
	"ceil":  ofOne(func(n number.Number) number.Number { return zero.Sub(floor(zero.Sub(n))) }),
	"abs":   ofOne(func(n number.Number) number.Number { return n.Mul(sign(n)) }),
	"round": ofOne(func(n number.Number) number.Number { return truncated(n.Add(half.Mul(sign(n)))) }),

	"min":  ofMany(func(sorted []number.Number) number.Number { return sorted[0] }),
	"max":  ofMany(func(sorted []number.Number) number.Number { return sorted[len(sorted)-1] }),
	"mean": ofMany(mean),
	"median": ofMany(func(sorted []number.Number) number.Number {
		return mean(sorted[(len(sorted)-1)/2 : len(sorted)/2+1])
	}),
}

func sign(n number.Number) number.Number      { return number.Int(int64(n.Cmp(zero))) }
func truncated(n number.Number) number.Number { return n.Sub(n.Rem(one)) }

func floor(n number.Number) number.Number {
	if whole := truncated(n); whole.Cmp(n) <= 0 {
		return whole
	}
	return truncated(n).Sub(one)
}

func mean(numbers []number.Number) (sum number.Number) {
	for _, n := range numbers {
		sum = sum.Add(n)
	}
	return sum.Div(number.Int(int64(len(numbers))))
}

func ofOne(f func(number.Number) number.Number) func(args ...any) (any, error) {
	return func(args ...any) (any, error) {
		if n, ok := asNumber(args[0]); ok && len(args) == 1 {
			return fromNumber(f(n)), nil
		}
		return nil, errNotNumeric
	}
}

// ofMany takes numbers and lists of them. It skips the nulls in a list, and gives null for no numbers.
func ofMany(f func(sorted []number.Number) number.Number) func(args ...any) (any, error) {
	return func(args ...any) (any, error) {
		var numbers []number.Number
		for _, arg := range args {
			list, isList := asList(arg)
			if !isList {
				list = []any{arg}
			}
			for _, v := range list {
				if n, ok := asNumber(v); ok {
					numbers = append(numbers, n)
				} else if v != nil {
					return nil, errNotNumeric
				}
			}
		}
		if slices.SortFunc(numbers, number.Number.Cmp); len(numbers) == 0 {
			return nil, nil
		}
		return fromNumber(f(numbers)), nil
	}
}

// power is exact for a small whole exponent.
func power(base, exponent number.Number) any {
	approximate := math.Pow(base.Float64(), exponent.Float64())
	times, whole := exponent.Int64()
	if !whole || times < 0 || times > 1024 || math.IsInf(approximate, 0) || approximate == 0 {
		return fromFloat(approximate)
	}
	product := one
	for range times {
		product = product.Mul(base)
	}
	return fromNumber(product)
}
