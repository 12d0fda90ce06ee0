package value

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/number"
)

// Equal reports whether going from a to b is no change. The order of fields
// and the spelling of escapes do not count; the digits of a number do.
func Equal(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	kind := KindOf(a)
	if kind < String || kind != KindOf(b) {
		return false
	}
	if kind == String && differBeforeEscapes(a, b) {
		return false
	}
	if IsLeaf(a) || IsLeaf(b) || max(len(a), len(b)) > MaxListed {
		return bytes.Equal(Canonical(a), Canonical(b))
	}
	if kind == Array {
		return equalArrays(a, b)
	}
	if differInAField(a, b) {
		return false
	}
	// Members that are spelled alike need no canonical form, and the first difference decides.
	return slices.EqualFunc(sortedFields(a), sortedFields(b), func(x, y Member) bool { return x.Step == y.Step && Equal(x.Value, y.Value) })
}

// differBeforeEscapes looks only at the start of two strings.
func differBeforeEscapes(a, b []byte) bool {
	const start = 32
	for i := 1; i < min(len(a), len(b), start) && a[i] != '\\' && b[i] != '\\'; i++ {
		if a[i] != b[i] {
			return true
		}
	}
	return false
}

// differInAField looks only at the field in which the texts of two objects part, and only if that holds no others.
func differInAField(a, b []byte) bool {
	for start := 1; start < len(a); {
		colon := jsontext.Skip(a, start)
		end := jsontext.Skip(a, colon+1) + 1
		if end > len(b) || string(a[start:end]) != string(b[start:end]) {
			name := string(jsontext.Unquote(a[start:colon]))
			field := lastField(a, name)
			return KindOf(field) < Array && !Equal(field, lastField(b, name))
		}
		start = end
	}
	return false
}

// equalArrays goes through two arrays in step, since lists of their elements
// would take many times their memory. Neither is empty.
func equalArrays(a, b []byte) bool {
	i, j := 1, 1
	for i < len(a) && j < len(b) {
		aEnd, bEnd := jsontext.Skip(a, i), jsontext.Skip(b, j)
		if !Equal(a[i:aEnd], b[j:bEnd]) {
			return false
		}
		i, j = aEnd+1, bEnd+1
	}
	return i == len(a) && j == len(b)
}

func sortedFields(object []byte) []Member {
	fields := Members(object)
	slices.SortFunc(fields, func(a, b Member) int { return strings.Compare(a.Step.Field, b.Step.Field) })
	return fields
}

// Compare orders values as they are stored: by Kind, then false before true, numbers
// by size, text by code point, and containers member by member. It is 0 only
// for values that are Equal. Queries use Value.Compare.
func Compare(a, b []byte) int {
	kind := KindOf(a)
	if order := cmp.Compare(kind, KindOf(b)); order != 0 {
		return order
	}
	order := 0
	switch kind {
	case Number:
		order = compareNumbers(a, b)
	case String:
		order = bytes.Compare(jsontext.Unquote(a), jsontext.Unquote(b))
	case Array, Object:
		return compareContainers(Canonical(a), Canonical(b))
	}
	if order != 0 {
		return order
	}
	return bytes.Compare(Canonical(a), Canonical(b))
}

// compareContainers reads two canonical values side by side. Up to their first
// difference they have the same structure, so a name only ever meets a name.
func compareContainers(a, b []byte) int {
	for i, j := 0, 0; i < len(a); {
		switch {
		case a[i] == b[j] && strings.IndexByte("[]{},:", a[i]) >= 0:
			i, j = i+1, j+1
		case a[i] == ']' || a[i] == '}':
			return -1
		case b[j] == ']' || b[j] == '}':
			return 1
		default:
			aEnd, bEnd := jsontext.Skip(a, i), jsontext.Skip(b, j)
			if !bytes.Equal(a[i:aEnd], b[j:bEnd]) {
				return Compare(a[i:aEnd], b[j:bEnd])
			}
			i, j = aEnd, bEnd
		}
	}
	return 0
}

// compareNumbers puts numbers that are too long for arithmetic last.
func compareNumbers(a, b []byte) int {
	x, xFits := number.Parse(a)
	y, yFits := number.Parse(b)
	switch {
	case xFits == yFits:
		return x.Cmp(y)
	case xFits:
		return -1
	}
	return 1
}
