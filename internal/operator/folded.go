package operator

import "github.com/deltapipe/deltapipe/stream"

// Folded is the field that phi --fold adds to a begin line.
var Folded = stream.Attr{Name: "folded", Value: []byte("true")}

// IsFolded reports whether a begin line opens a stream whose keys hold calendar values.
func IsFolded(begin *stream.Event) bool {
	return string(begin.Field(Folded.Name)) == string(Folded.Value)
}
