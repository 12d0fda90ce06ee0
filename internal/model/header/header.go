// Package header names the extra fields by which the first command of a pipeline
// tells the last what the records cannot. Operators pass them on unread.
package header

import (
	"encoding/json"
	"iter"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// The fields of a begin.
const (
	// Ignored holds, by class, the paths that the history does not store: {"User":["password"]}.
	Ignored = "ignore"
	// Empty lists the classes that were dumped and had no record: ["Order"].
	Empty = "empty"
	// Described holds, by class, what a store has beside the records, such as indexes.
	Described = "described"
	// Undated marks entities that were wrapped from a checkpoint, without their past.
	Undated = "undated"
)

// ByClass visits the members of a field that holds an object.
func ByClass(e *stream.Event, field string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, member := range value.Members(e.Field(field)) {
			if !yield(member.Step.Field, member.Value) {
				return
			}
		}
	}
}

// Texts returns the elements of a list, which may be absent.
func Texts(list []byte) (texts []string) {
	for _, element := range value.Members(list) {
		texts = append(texts, string(value.Text(element.Value)))
	}
	return texts
}

// Add gives e a field with a list or a map as JSON, unless that is empty.
func Add(e *stream.Event, field string, v any) error {
	text, err := json.Marshal(v)
	if err == nil && value.Count(text) > 0 {
		e.Extra = append(e.Extra, stream.Attr{Name: field, Value: text})
	}
	return err
}
