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

// numeric holds the functions of one number, which are as exact as the operators.
var numeric = map[string]func(number.Number) number.Number{
	"float": func(n number.Number) number.Number { return n },
	"int":   truncated,
	"floor": floor,
	"ceil":  func(n number.Number) number.Number { return zero.Sub(floor(zero.Sub(n))) },
	"abs":   func(n number.Number) number.Number { return n.Mul(sign(n)) },
	"round": func(n number.Number) number.Number { return truncated(n.Add(half.Mul(sign(n)))) },
}

// summaries take numbers and lists of them. They skip the nulls in a list, and give null for no numbers.
var summaries = []string{"min", "max", "mean", "median"}

func sign(n number.Number) number.Number      { return number.Int(int64(n.Cmp(zero))) }
func truncated(n number.Number) number.Number { return n.Sub(n.Rem(one)) }

func floor(n number.Number) number.Number {
	if whole := truncated(n); whole.Cmp(n) <= 0 {
		return whole
	}
	return truncated(n).Sub(one)
}

func (x *Expr) ofOne(f func(number.Number) number.Number) function {
	return func(args ...any) (any, error) {
		if n, ok := asNumber(args[0]); ok && len(args) == 1 {
			x.spend("arithmetic", n.Digits())
			return x.fromNumber(f(n)), nil
		}
		return nil, errNotNumeric
	}
}

// summary returns one of the summaries. Only median keeps the numbers.
func (x *Expr) summary(name string) function {
	return func(args ...any) (any, error) {
		var result number.Number
		var kept []number.Number
		count := 0
		for _, arg := range args {
			if typeName(arg) != "array" {
				arg = []any{arg}
			}
			for v := range x.elements(name, arg) {
				n, ok := asNumber(v)
				if v == nil {
					continue
				} else if !ok {
					return nil, errNotNumeric
				}
				x.spend(name, (n.Digits()+result.Digits())/scanBytes*stepCost)
				switch count++; {
				case name == "median":
					kept = append(kept, n)
				case name == "mean":
					result = result.Add(n)
				case count == 1 || (n.Cmp(result) < 0) == (name == "min"):
					result = n
				}
			}
		}
		switch {
		case count == 0:
			return nil, nil
		case name == "median":
			slices.SortFunc(kept, number.Number.Cmp)
			result = kept[(count-1)/2].Add(kept[count/2]).Div(number.Int(2))
		case name == "mean":
			result = result.Div(number.Int(int64(count)))
		}
		return x.fromNumber(result), nil
	}
}

// power is exact for a small whole exponent.
func (x *Expr) power(base, exponent number.Number) any {
	approximate := math.Pow(base.Float64(), exponent.Float64())
	if math.IsInf(approximate, 0) && !base.IsZero() {
		return x.misfit("%s ** %s, which is too large,", shown{base}, shown{exponent})
	}
	times, whole := exponent.Int64()
	if !whole || times < 0 || times > 1024 || approximate == 0 {
		if n, ok := number.Float(approximate); ok {
			return x.fromNumber(n)
		}
		return nil
	}
	digits := base.Digits() * int(times)
	x.spend("**", product(digits, 1+digits/1024))
	result := one
	for range times {
		result = result.Mul(base)
	}
	return x.fromNumber(result)
}
