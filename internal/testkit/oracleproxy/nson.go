package oracleproxy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
)

// The type codes of NSON, the format of requests and replies.
const (
	arrayType byte = iota
	binaryType
	booleanType
	doubleType
	integerType
	longType
	mapType
	stringType
	_ // a timestamp
	numberType
	jsonNullType
	nullType
)

type (
	object = map[string]any
	// A decimal is a NUMBER. The other values are nil, bool, int32, int64,
	// float64, string, []byte, []any and map[string]any.
	decimal string
	sqlNull struct{}
)

// A reader panics at malformed input, which ends the request.
type reader struct{ *bytes.Buffer }

// packed reads an integer. One byte holds -119 to 120, and otherwise tells how
// many bytes follow with the distance from that range.
func (r reader) packed() int64 {
	first := int(r.Next(1)[0])
	var n, offset int64
	var length int
	switch {
	case first < 0x08:
		n, offset, length = -1, -119, 0x08-first
	case first > 0xF7:
		offset, length = 121, first-0xF7
	default:
		return int64(first - 127)
	}
	for _, b := range r.Next(length) {
		n = n<<8 | int64(b)
	}
	return n + offset
}

func appendPacked(data []byte, n int64) []byte {
	switch {
	case n < -119:
		digits := binary.BigEndian.AppendUint64(nil, uint64(n+119))
		for len(digits) > 1 && digits[0] == 0xFF {
			digits = digits[1:]
		}
		return append(append(data, byte(0x08-len(digits))), digits...)
	case n > 120:
		digits := binary.BigEndian.AppendUint64(nil, uint64(n-121))
		for len(digits) > 1 && digits[0] == 0 {
			digits = digits[1:]
		}
		return append(append(data, byte(0xF7+len(digits))), digits...)
	}
	return append(data, byte(n+127))
}

func (r reader) text() string { return string(r.Next(int(r.packed()))) }

func appendText(data []byte, text string) []byte {
	return append(appendPacked(data, int64(len(text))), text...)
}

// count skips the size of an array or a map, and reads the number of its members.
func (r reader) count() uint32 { return binary.BigEndian.Uint32(r.Next(8)[4:]) }

func (r reader) value() any {
	switch code := r.Next(1)[0]; code {
	case arrayType:
		elements := []any{}
		for range r.count() {
			elements = append(elements, r.value())
		}
		return elements
	case mapType:
		fields := object{}
		for range r.count() {
			name := r.text()
			fields[name] = r.value()
		}
		return fields
	case binaryType:
		return []byte(r.text())
	case booleanType:
		return r.Next(1)[0] != 0
	case doubleType:
		return math.Float64frombits(binary.BigEndian.Uint64(r.Next(8)))
	case integerType:
		return int32(r.packed())
	case longType:
		return r.packed()
	case stringType:
		return r.text()
	case numberType:
		return decimal(r.text())
	case jsonNullType:
		return nil
	default:
		panic(fmt.Sprint("unknown type code ", code))
	}
}

func appendValue(data []byte, v any) []byte {
	start := len(data)
	var count int
	switch v := v.(type) {
	case nil:
		return append(data, jsonNullType)
	case sqlNull:
		return append(data, nullType)
	case bool:
		if v {
			return append(data, booleanType, 1)
		}
		return append(data, booleanType, 0)
	case int32:
		return appendPacked(append(data, integerType), int64(v))
	case int64:
		return appendPacked(append(data, longType), v)
	case float64:
		return binary.BigEndian.AppendUint64(append(data, doubleType), math.Float64bits(v))
	case string:
		return appendText(append(data, stringType), v)
	case decimal:
		return appendText(append(data, numberType), string(v))
	case []byte:
		return appendText(append(data, binaryType), string(v))
	case []any:
		data, count = append(append(data, arrayType), make([]byte, 8)...), len(v)
		for _, element := range v {
			data = appendValue(data, element)
		}
	case object:
		data, count = append(append(data, mapType), make([]byte, 8)...), len(v)
		// In this order, an error's code comes before its message, as the SDK expects.
		for _, name := range slices.Sorted(maps.Keys(v)) {
			data = appendValue(appendText(data, name), v[name])
		}
	default:
		panic(fmt.Sprintf("NSON has no %T", v))
	}
	binary.BigEndian.PutUint32(data[start+1:], uint32(len(data)-start-5))
	binary.BigEndian.PutUint32(data[start+5:], uint32(count))
	return data
}
