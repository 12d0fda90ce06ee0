package operator

import "github.com/deltapipe/deltapipe/stream"

// Folded is the field that phi and psi add to a begin line if the keys that they write end with values, by which nu then sorts.
var Folded = stream.Attr{Name: "folded", Value: []byte("true")}

// IsFolded reports whether a begin line has that field.
func IsFolded(begin *stream.Event) bool {
	return string(begin.Field(Folded.Name)) == string(Folded.Value)
}

// Fold gives a begin line that field.
func Fold(begin *stream.Event) {
	if !IsFolded(begin) {
		begin.Extra = append(begin.Extra, Folded)
	}
}
