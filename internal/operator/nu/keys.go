package nu

import (
	"cmp"
	"math"
	"strings"
)

// compareFolded orders keys by their parts between colons. Parts that are
// whole numbers come first and go by value, so that hour 2 is before hour 10.
func compareFolded(a, b string) int {
	for {
		partA, restA, moreA := strings.Cut(a, ":")
		partB, restB, moreB := strings.Cut(b, ":")
		if partA != partB {
			return cmp.Or(cmp.Compare(width(partA), width(partB)), strings.Compare(partA, partB))
		}
		if !moreA || !moreB {
			return cmp.Compare(len(a), len(b))
		}
		a, b = restA, restB
	}
}

// width is a whole number's count of digits, and larger than any such count for other text.
func width(part string) int {
	if strings.ContainsFunc(part, func(r rune) bool { return r < '0' || r > '9' }) {
		return math.MaxInt
	}
	return len(part)
}
