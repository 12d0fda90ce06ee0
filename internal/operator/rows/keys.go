package rows

import (
	"net/url"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
)

// A KeyOrder is a way to sort keys.
type KeyOrder uint8

// The orders.
const (
	ByText KeyOrder = iota
	// ByValue is for the keys of groups and folds, whose parts between colons spell values: hour 2 comes before hour 10.
	ByValue
)

// KeyParts is a key that has been read for CompareKeys.
type KeyParts []value.Ranked

// Parts reads a key. ByText has no need to.
func (o KeyOrder) Parts(key string) (parts KeyParts) {
	if o == ByText {
		return nil
	}
	for part := range strings.SplitSeq(key, ":") {
		var v value.Value
		if text, err := url.PathUnescape(part); err != nil {
			v = value.FromText(part)
		} else if text != "\x00" { // the group of the records without a value
			v = value.FromText(text)
		}
		parts = append(parts, v.Ranked())
	}
	return parts
}

// CompareKeys orders two keys, given their parts.
func CompareKeys(a, b string, partsA, partsB KeyParts) int {
	if order := slices.CompareFunc(partsA, partsB, value.Ranked.Compare); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}
