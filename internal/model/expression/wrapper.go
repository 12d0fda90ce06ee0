package expression

import (
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// longestWrapper is well above the length of any number or date in Extended JSON.
const longestWrapper = 128

// unwrapped returns the number or the date that v wraps in Extended JSON, and
// any other value as it is. Only operations that need a number or a date call
// it, so a wrapper that is merely passed on keeps its spelling, and so its type.
func unwrapped(v any) any {
	var text []byte
	switch v := v.(type) {
	case map[string]any:
		if !mayWrap(v, 2) {
			return v
		}
		text = encode(v)
	case *packed:
		if len(v.text) > longestWrapper {
			return v
		}
		text = v.text
	default:
		return v
	}
	if digits := value.WrappedNumber(text); digits != nil {
		return decodeNumber(digits)
	}
	if t, ok := clock.FromWrapper(text); ok {
		return t.In(time.UTC)
	}
	return v
}

// mayWrap spares the objects that are too large for a wrapper the cost of being spelled.
func mayWrap(v any, levels int) bool {
	switch v := v.(type) {
	case map[string]any:
		for name, inner := range v {
			return len(v) == 1 && levels > 0 && strings.HasPrefix(name, "$") && mayWrap(inner, levels-1)
		}
	case string:
		return len(v) <= longestWrapper
	}
	return typeName(v) == "number"
}
