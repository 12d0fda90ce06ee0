package expression

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fastjson"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// Inside an expression a value is nil, bool, int, float64, string, []any,
// map[string]any or *packed; number.Number where neither int nor float64 would be exact;
// or a time or duration from date() and duration().

// decode reads a checked array or object. It fails only on nesting past fastjson's limit.
func decode(parser *fastjson.Parser, v []byte) (any, error) {
	if bytes.Contains(v, []byte(`\u`)) { // fastjson would keep half a surrogate pair as six characters
		v = []byte(respell(string(v), func(c rune) string {
			quoted := jsontext.Quote(string(c))
			return string(quoted[1 : len(quoted)-1])
		}))
	}
	tree, err := parser.ParseBytes(v)
	if err != nil {
		return nil, err
	}
	return decodeTree(tree), nil
}

func decodeTree(v *fastjson.Value) any {
	switch v.Type() {
	case fastjson.TypeTrue, fastjson.TypeFalse:
		return v.GetBool()
	case fastjson.TypeNumber:
		var digits [32]byte
		return decodeNumber(v.MarshalTo(digits[:0]))
	case fastjson.TypeString:
		return string(v.GetStringBytes())
	case fastjson.TypeArray:
		list := make([]any, len(v.GetArray()))
		for i, element := range v.GetArray() {
			list[i] = decodeTree(element)
		}
		return list
	case fastjson.TypeObject:
		object := make(map[string]any, v.GetObject().Len())
		v.GetObject().Visit(func(name []byte, field *fastjson.Value) { object[string(name)] = decodeTree(field) })
		return object
	}
	return nil
}

func decodeNumber(digits []byte) any {
	if whole, ok := smallWhole(digits); ok {
		return whole
	}
	if n, ok := number.Parse(digits); ok {
		return exactly(n)
	}
	return nil
}

// smallWhole reads the commonest kind of number without decimal arithmetic.
func smallWhole(digits []byte) (whole int, ok bool) {
	for _, digit := range digits {
		if digit-'0' > 9 {
			return 0, false
		}
		whole = whole*10 + int(digit-'0')
	}
	return whole, len(digits) <= 9
}

// fromNumber returns the result of arithmetic.
func (x *Expr) fromNumber(n number.Number) any {
	if n = n.Rounded(); !n.InRange() {
		x.refuse("a result is over the limit of %d digits, or of such an exponent", number.MaxScale)
	}
	return exactly(n)
}

func exactly(n number.Number) any {
	if whole, ok := n.Int64(); ok {
		return int(whole)
	}
	if n.FitsFloat() {
		return n.Float64()
	}
	return n
}

func encode(v any) []byte {
	if s, isText := v.(string); isText {
		return jsontext.Quote(s)
	}
	return appendJSON(nil, v)
}

func appendJSON(dst []byte, v any) []byte {
	switch v := v.(type) {
	case bool:
		return strconv.AppendBool(dst, v)
	case int:
		return strconv.AppendInt(dst, int64(v), 10)
	case string:
		return jsontext.AppendString(slices.Grow(dst, len(v)+2), v)
	case time.Time:
		return jsontext.AppendString(dst, v.Format(time.RFC3339Nano))
	case verbatim:
		return append(dst, v...)
	case *packed:
		return v.appendTo(dst)
	case map[string]any:
		dst = append(dst, '{')
		for i, name := range slices.Sorted(maps.Keys(v)) {
			dst = appendJSON(append(jsontext.AppendString(separated(dst, i), name), ':'), v[name])
		}
		return append(dst, '}')
	case []any:
		dst = append(dst, '[')
		for i, element := range v {
			dst = appendJSON(separated(dst, i), element)
		}
		return append(dst, ']')
	}
	if n, ok := asNumber(v); ok {
		return n.Append(dst)
	}
	return append(dst, "null"...)
}

func separated(dst []byte, position int) []byte {
	if position > 0 {
		return append(dst, ',')
	}
	return dst
}

func text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return string(value.Text(encode(v)))
}

// preview returns the start of v, for a message.
func preview(v any) string {
	room := 64
	return value.Preview(encode(abridged(v, &room)))
}

// abridged returns v with no more values than there is room for.
func abridged(v any, room *int) any {
	const mostBytes = 256
	*room--
	switch v := v.(type) {
	case string:
		return v[:min(len(v), mostBytes)]
	case *packed:
		return verbatim(v.text[:min(len(v.text), mostBytes)])
	case []any:
		var start []any
		for i := 0; i < len(v) && *room > 0; i++ {
			start = append(start, abridged(v[i], room))
		}
		return start
	case map[string]any:
		start := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if *room > 0 {
				start[name[:min(len(name), mostBytes)]] = abridged(v[name], room)
			}
		}
		return start
	}
	return v
}

// verbatim is the start of some JSON, which is spelled as it is.
type verbatim []byte

// shown is a value that is previewed only if it gets printed.
type shown struct{ value any }

func (s shown) String() string { return preview(s.value) }

// asNumber reads a number, a string or a wrapper that spells one, or a duration as its seconds.
func asNumber(v any) (number.Number, bool) {
	switch v := v.(type) {
	case int:
		return number.Int(int64(v)), true
	case float64:
		return number.Float(v)
	case number.Number:
		return v, true
	case string:
		return number.Parse([]byte(v))
	case time.Duration:
		return number.Scaled(int64(v), -9), true
	case period:
		return v.seconds()
	case map[string]any, *packed:
		if inner := unwrapped(v); typeName(inner) == "number" {
			return asNumber(inner)
		}
	}
	return number.Number{}, false
}

func asNumbers(a, b any) (m, n number.Number, ok bool) {
	if m, ok = asNumber(a); ok {
		n, ok = asNumber(b)
	}
	return m, n, ok
}

func asList(v any) ([]any, bool) {
	if p, isPacked := v.(*packed); isPacked && p.isArray() {
		v = unpacked(p)
	}
	list, ok := v.([]any)
	return list, ok
}

// typeName gives jq's names.
func typeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int, float64, number.Number:
		return "number"
	case string:
		return "string"
	case map[string]any:
		return "object"
	case *packed:
		if !v.isArray() {
			return "object"
		}
	case time.Time, time.Duration, period:
		return "time"
	}
	return "array"
}
