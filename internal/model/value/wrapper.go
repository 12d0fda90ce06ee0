package value

import (
	"bytes"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// MongoDB's Extended JSON wraps a number or a date in an object of one field, as in {"$numberLong":"5"}.

var numberWrappers = []string{"$numberInt", "$numberLong", "$numberDouble", "$numberDecimal"}

// WrappedNumber returns the number that v wraps, or nil. NaN and the infinities are no numbers.
func WrappedNumber(v []byte) []byte {
	if name, inner := unwrap(v); slices.Contains(numberWrappers, name) && KindOf(inner) == String {
		if digits := jsontext.Unquote(inner); jsontext.IsNumber(digits) {
			return digits
		}
	}
	return nil
}

// Unwrapped returns the number that v wraps, the text of an ObjectId or a UUID, or
// a wrapped date as ISO text. It returns any other value as it is.
func (v Value) Unwrapped() Value {
	if v.kind != Object {
		return v
	}
	if digits := WrappedNumber(v.raw()); digits != nil {
		return Of(digits)
	}
	name, inner := unwrap(v.raw())
	if (name == "$oid" || name == "$uuid" || name == "$date") && KindOf(inner) == String {
		return Of(inner)
	}
	if n, isNumber := Numeric(inner); isNumber && name == "$date" {
		if millis, whole := n.Int64(); whole {
			return FromText(time.UnixMilli(millis).UTC().Format(time.RFC3339Nano))
		}
	}
	return v
}

// IsWrappedDate reports whether v has the form {"$date":…}.
func IsWrappedDate(v []byte) bool {
	name, _ := unwrap(v)
	return name == "$date"
}

func unwrap(v []byte) (name string, inner []byte) {
	if !bytes.HasPrefix(v, []byte(`{"$`)) {
		return "", nil
	}
	for step, child := range Children(v) {
		if inner != nil {
			return "", nil
		}
		name, inner = step.Field, child
	}
	return name, inner
}
