// Package header names the extra fields by which the first command of a pipeline
// tells the last what the records cannot. Operators pass them on unread.
package header

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// The fields of a begin.
const (
	// Ignored holds, by class, the paths that the history does not store: {"User":["password"]}.
	Ignored = "ignore"
	// Stale holds, by class, for how many seconds the values of its last poll hold: {"host":300}.
	Stale = "stale"
	// Stopped is there if a class is unobserved as the query is asked. It holds the time of the last poll
	// for each such class, and null for the stream's other classes: {"host":1700000000,"rack":null}.
	// A follower has it on a tick instead, whenever it changes.
	Stopped = "stopped"
	// Events lists the classes that were fed by events, and Unrepeated the paths at which each of those shows as a change.
	Events, Unrepeated = "events", "unrepeated"
	// Empty lists the classes that were dumped and had no record: ["Order"].
	Empty = "empty"
	// Described holds, by class, what a store has beside the records, such as indexes.
	Described = "described"
	// Undated marks entities that were wrapped from a checkpoint, without their past.
	Undated = "undated"
)

// Position is a field that holds a Where. On a tick, it is how far the source has been read.
// On a begin, it is the stored position from which the stream goes on.
const Position = "position"

// A Where is a position in a source, which a history commits together with the data.
type Where struct {
	Feed    string   `json:"feed"`
	Classes []string `json:"classes"`
	At      string   `json:"at"`
	// Poll says that the classes are whole and up to date at this tick.
	Poll bool `json:"poll,omitempty"`
}

// Source is the name under which the feed keeps the position.
func (w Where) Source() string { return strings.Join(w.Classes, ",") }

// WhereOf returns an event's Position, if it is given.
func WhereOf(e *stream.Event) (w Where, given bool, err error) {
	text := e.Field(Position)
	if value.Field(text, "feed") == nil {
		return w, false, nil
	}
	if err := json.Unmarshal(text, &w); err != nil || slices.ContainsFunc(w.Classes, func(class string) bool { return !stream.ValidClass(class) }) {
		return w, false, errors.New("its position is not as noam-store watch writes one; leave that field out")
	}
	return w, true, nil
}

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

// Join gives a field of e what other's has for each class, unless that is null and e has more.
func Join(e, other *stream.Event, field string) {
	if bytes.Equal(e.Field(field), other.Field(field)) {
		return
	}
	joined := map[string]json.RawMessage{}
	for _, source := range []*stream.Event{e, other} {
		for class, v := range ByClass(source, field) {
			if joined[class] == nil || string(v) != "null" {
				joined[class] = v
			}
		}
	}
	e.Extra = slices.DeleteFunc(e.Extra, func(extra stream.Attr) bool { return extra.Name == field })
	_ = Add(e, field, joined) // the reader has checked the JSON
}

// Texts returns the elements of a list, which may be absent.
func Texts(list []byte) (texts []string) {
	for _, element := range value.Members(list) {
		texts = append(texts, string(value.Text(element.Value)))
	}
	return texts
}

// Add gives e a field with v as JSON, unless that is empty.
func Add(e *stream.Event, field string, v any) error {
	text, err := json.Marshal(v)
	if err == nil && value.Count(text) > 0 {
		e.Extra = append(e.Extra, stream.Attr{Name: field, Value: text})
	}
	return err
}
