package streamtest

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file computes what docs/expressions.md promises, on decoded JSON whose numbers are *big.Rat.

func exact(v any) any {
	switch v := v.(type) {
	case json.Number:
		return asRat(string(v))
	case []any:
		list := make([]any, len(v))
		for i := range v {
			list[i] = exact(v[i])
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for name := range v {
			object[name] = exact(v[name])
		}
		return object
	}
	return v
}

var jsonNumber = regexp.MustCompile(`^(-0|-[1-9]\d*|\d+)(\.\d+)?([eE][-+]?\d+)?$`)

// asRat reads a number, or a string that spells one. Anything else is nil.
func asRat(v any) *big.Rat {
	r, _ := v.(*big.Rat)
	if text, _ := v.(string); jsonNumber.MatchString(text) {
		r, _ = new(big.Rat).SetString(text)
	}
	return r
}

func isTrue(v any) bool { return v != nil && v != false }

var kinds = []string{"null", "boolean", "number", "string", "array", "object"}

func kindOf(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case *big.Rat:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	}
	return "object"
}

// jqOrder sorts any two values, as the elements of arrays are.
func jqOrder(a, b any) int {
	if kindOf(a) != kindOf(b) {
		return cmp.Compare(slices.Index(kinds, kindOf(a)), slices.Index(kinds, kindOf(b)))
	}
	switch a := a.(type) {
	case bool:
		return strings.Compare(Encode(a), Encode(b))
	case *big.Rat:
		return a.Cmp(b.(*big.Rat))
	case string:
		return strings.Compare(a, b.(string))
	case []any:
		return slices.CompareFunc(a, b.([]any), jqOrder)
	case map[string]any:
		b := b.(map[string]any)
		names := slices.Sorted(maps.Keys(a))
		sign := slices.Compare(names, slices.Sorted(maps.Keys(b)))
		for _, name := range names {
			sign = cmp.Or(sign, jqOrder(a[name], b[name]))
		}
		return sign
	}
	return 0
}

func compare(a any, symbol string, b any) bool {
	if (kindOf(a) != kindOf(b) || strings.ContainsAny(symbol, "<>")) && asRat(a) != nil && asRat(b) != nil {
		a, b = asRat(a), asRat(b)
	}
	sign := jqOrder(a, b)
	if symbol == "==" || symbol == "!=" {
		return (sign == 0) == (symbol == "==")
	}
	ordered := kindOf(a) == kindOf(b) && a != nil && kindOf(a) != "boolean"
	return ordered && map[string]bool{"<": sign < 0, "<=": sign <= 0, ">": sign > 0, ">=": sign >= 0}[symbol]
}

func isIn(part, whole any) bool {
	text, isText := spell(part)
	if spelled, ok := spell(whole); ok {
		return isText && strings.Contains(spelled, text)
	}
	switch whole := whole.(type) {
	case map[string]any:
		_, found := whole[text]
		return isText && found
	case []any:
		return slices.ContainsFunc(whole, func(element any) bool { return compare(element, "==", part) })
	}
	return false
}

func calculate(a any, symbol string, b any, joins bool) any {
	if symbol == "+" && kindOf(a) == "string" && kindOf(b) == "string" && (joins || asRat(a) == nil || asRat(b) == nil) {
		return a.(string) + b.(string)
	}
	m, n, result := asRat(a), asRat(b), new(big.Rat)
	switch {
	case m == nil || n == nil:
		return nil
	case symbol == "+":
		result.Add(m, n)
	case symbol == "-":
		result.Sub(m, n)
	case symbol == "*":
		result.Mul(m, n)
	case n.Sign() == 0:
		return nil
	case symbol == "/":
		result.Quo(m, n)
	default:
		result.Quo(m, n)
		result.SetInt(new(big.Int).Quo(result.Num(), result.Denom()))
		result.Sub(m, result.Mul(result, n))
	}
	if result.IsInt() {
		return result
	}
	nearest, _ := result.Float64()
	return asRat(strconv.FormatFloat(nearest, 'f', -1, 64))
}

// spell returns a string, or a number's digits.
func spell(v any) (text string, ok bool) {
	if r, isNumber := v.(*big.Rat); isNumber {
		decimals, _ := r.FloatPrec()
		return r.FloatString(decimals), true
	}
	text, ok = v.(string)
	return text, ok
}

func apply(function string, v any) any {
	text, isText := spell(v)
	list, isList := v.([]any)
	object, isObject := v.(map[string]any)
	switch n := asRat(v); {
	case function == "type":
		return kindOf(v)
	case function == "len" && (isText || isList || isObject):
		return big.NewRat(int64(len([]rune(text))+len(list)+len(object)), 1)
	case function == "lower" && isText:
		return strings.ToLower(text)
	case function == "upper" && isText:
		return strings.ToUpper(text)
	case function == "abs" && n != nil:
		return new(big.Rat).Abs(n)
	case function == "floor" && n != nil:
		return new(big.Rat).SetInt(new(big.Int).Div(n.Num(), n.Denom()))
	}
	return nil
}
