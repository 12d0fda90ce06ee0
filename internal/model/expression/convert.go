package expression

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/valyala/fastjson"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Inside an expression a value is nil, bool, int, float64, string, a slice or
// map[string]any; number.Number where neither int nor float64 would be exact;
// or a time or duration from date() and duration().

// decode reads checked JSON, or nil for an absent value. It fails only on nesting past fastjson's limit.
func decode(parser *fastjson.Parser, v []byte) (any, error) {
	switch value.KindOf(v) { // most inputs are scalars, which need no parser
	case value.Absent, value.Null:
		return nil, nil
	case value.Bool:
		return v[0] == 't', nil
	case value.Number:
		return decodeNumber(v), nil
	case value.String:
		return string(jsontext.Unquote(v)), nil
	}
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
	if n, ok := number.Parse(digits); ok {
		return exactly(n)
	}
	return nil
}

func fromNumber(n number.Number) any { return exactly(n.Rounded()) }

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
	switch v := v.(type) {
	case bool:
		if v {
			return []byte("true")
		}
		return []byte("false")
	case string:
		return jsontext.Quote(v)
	case time.Time:
		return jsontext.Quote(v.Format(time.RFC3339Nano))
	case map[string]any:
		var members []value.Member
		for _, name := range slices.Sorted(maps.Keys(v)) {
			members = append(members, value.Member{Step: stream.Step{Field: name}, Value: encode(v[name])})
		}
		return value.Join(value.Object, members)
	}
	if n, ok := asNumber(v); ok {
		return n.Append(nil)
	}
	if list, ok := asList(v); ok {
		elements := make([][]byte, len(list))
		for i, element := range list {
			elements[i] = encode(element)
		}
		return value.List(elements)
	}
	return []byte("null")
}

func text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return string(value.Text(encode(v)))
}

func preview(v any) string { return value.Preview(encode(v)) }

// asNumber reads a number, a string that spells one, or a duration as its seconds.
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
	}
	return number.Number{}, false
}

func asNumbers(a, b any) (m, n number.Number, ok bool) {
	if m, ok = asNumber(a); ok {
		n, ok = asNumber(b)
	}
	return m, n, ok
}

// asList also takes the []string and []int that expr's functions return.
func asList(v any) ([]any, bool) {
	if list, ok := v.([]any); ok {
		return list, true
	}
	list := []any{}
	typed := reflect.ValueOf(v)
	if typed.Kind() != reflect.Slice {
		return list, false
	}
	for _, element := range typed.Seq2() {
		list = append(list, element.Interface())
	}
	return list, true
}

// typeName gives jq's names.
func typeName(v any) string {
	switch v.(type) {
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
	case time.Time, time.Duration, period:
		return "time"
	}
	return "array"
}
