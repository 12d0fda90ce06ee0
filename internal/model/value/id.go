package value

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// ID returns the id that v stands for in a key, so 7 and "7" give the same. It sees through the
// wrappers of MongoDB's exports, such as {"$oid":"…"}. ok is false for null, for containers,
// and for text with half a surrogate pair, which no key can tell from another half.
func ID(v []byte) (id string, ok bool) {
	if len(v) > MaxListed && KindOf(v) >= Array {
		return "", false
	}
	if members := Members(v); len(members) == 1 && slices.Contains([]string{"$oid", "$uuid", "$numberLong", "$numberInt"}, members[0].Step.Field) {
		v = members[0].Value
	}
	return string(Text(v)), !IsMissing(v) && KindOf(v) < Array && !jsontext.HasHalfPair(v)
}
