package reduction

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// Normal respells the numbers in a canonical value, so that 25, 25.0 and 2.5e1 come out alike.
func Normal(v []byte) []byte {
	if n, ok := number.Parse(v); ok {
		return n.Append(nil)
	}
	if value.IsLeaf(v) {
		return v
	}
	normal := make([]byte, 0, len(v))
	for i, end := 0, 0; i < len(v); i = end {
		if end = i + 1; strings.IndexByte("[]{},:", v[i]) >= 0 {
			normal = append(normal, v[i])
			continue
		}
		end = jsontext.Skip(v, i)
		if n, ok := number.Parse(v[i:end]); ok {
			normal = n.Append(normal)
		} else {
			normal = append(normal, v[i:end]...)
		}
	}
	return normal
}

// CompareSpellings puts first the spelling that stands for the others: the shortest, then the least.
func CompareSpellings(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// Unique is Sorted, with one spelling for the values that differ only in how their numbers are spelled.
func Unique[Count any](set map[string]Count) []byte {
	values := sorted(set)
	if !slices.ContainsFunc(values, func(v []byte) bool { return value.KindOf(v) != value.String && bytes.ContainsAny(v, "-.eE") }) {
		return value.List(values)
	}
	best := make(map[string][]byte, len(values))
	for _, v := range values {
		normal := string(Normal(v))
		if other, found := best[normal]; !found || CompareSpellings(string(v), string(other)) < 0 {
			best[normal] = v
		}
	}
	if len(best) < len(values) {
		values = slices.DeleteFunc(values, func(v []byte) bool { return !bytes.Equal(v, best[string(Normal(v))]) })
	}
	return value.List(values)
}

// Sorted returns the JSON array of a set of canonical values, in order.
func Sorted[Count any](set map[string]Count) []byte { return value.List(sorted(set)) }

func sorted[Count any](set map[string]Count) [][]byte {
	values := make([][]byte, 0, len(set))
	for v := range set {
		values = append(values, []byte(v))
	}
	slices.SortFunc(values, value.Compare)
	return values
}
