package feed

import (
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// WarnOfTwin tells of a new key that only respells a live one, as when pandas turns
// the id 7 into 7.0. Two keys that are both reported are meant to be two records.
func (c *Class) WarnOfTwin(key string, reported func(key string) bool) {
	if key == "" || c.Len() == 0 || c.Has(key) {
		return
	}
	if twin := twinOf(key); twin != key && c.Has(twin) && !reported(twin) {
		c.feed.Warn.Printf("%s is stored as a new record, though the class has %s, since ids are compared as text; make the source spell its ids one way, as with astype('Int64') in pandas", key, twin)
	}
}

// twinOf returns the key with 7 for each 7.0 in its id or, if it has none, with 7.0 for a last 7.
func twinOf(key string) string {
	class, id := stream.SplitKey(key)
	parts := strings.Split(id, ":")
	for i, part := range parts {
		if whole, zeros, _ := strings.Cut(part, "."); isInteger(whole) && strings.Trim(zeros, "0") == "" {
			parts[i] = whole
		}
	}
	twin := stream.JoinKey(class, strings.Join(parts, ":"))
	if twin == key && isInteger(parts[len(parts)-1]) {
		return key + ".0"
	}
	return twin
}

func isInteger(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return digits != "" && strings.Trim(digits, "0123456789") == ""
}
