package header

import (
	"encoding/json"
	"fmt"

	"github.com/deltapipe/deltapipe/stream"
)

// The fields with which tau --follow describes its stream.
const (
	// Followed, on the begin, holds a Class for each class that there was then. On a tick, it holds those that are new, or have changed in more than their Clock.
	Followed = "follows"
	// Polled, on a tick, holds Polls: those that no earlier tick has told of, and that no later delta is before.
	Polled = "polls"
	// Past is true on a tick that comes while the stored history is still being replayed.
	Past = "past"
)

// AsFollowed, in the list Unrepeated, stands for that of each Class. An operator that writes a path takes it out.
const AsFollowed = "*"

// IsPresent reports whether a line of a live stream shows that it has caught up with its source.
func IsPresent(e *stream.Event) bool {
	_, isMark := e.Unobserved()
	return e.Op == stream.Tick && !isMark && e.Field(Past) == nil
}

// A Class is a class of the followed database, as it was when the stream told of it.
type Class struct {
	// First and Clock are the times of its first and last commit.
	First Time `json:"first"`
	Clock Time `json:"clock"`
	// Past names its history, and changes when that is revised.
	Past string `json:"past"`
	// Stale is the --stale that it was recorded with.
	Stale string `json:"stale,omitempty"`
	// Events is set if those have fed it, and Unrepeated has the paths at which the stream has shown each so far.
	Events     bool     `json:"events,omitempty"`
	Unrepeated []string `json:"unrepeated,omitempty"`
}

// Polls holds the times of some polls, in order, by class.
type Polls map[string][]Time

// Add notes a poll.
func (p Polls) Add(class string, t stream.Time) { p[class] = append(p[class], Time(t)) }

// StoppedBy returns the classes of a field Stopped whose last poll was at or before t.
func StoppedBy(lastPolls map[string]*Time, t stream.Time) (classes []string) {
	for class, last := range lastPolls {
		if last != nil && stream.Time(*last) <= t {
			classes = append(classes, class)
		}
	}
	return classes
}

// A Time is spelled in seconds, as a line's own is.
type Time stream.Time

// MarshalJSON spells t.
func (t Time) MarshalJSON() ([]byte, error) { return stream.Time(t).AppendSeconds(nil), nil }

// UnmarshalJSON reads t.
func (t *Time) UnmarshalJSON(text []byte) error {
	parsed, err := stream.ParseSeconds(text)
	*t = Time(parsed)
	return err
}

// Read returns a field that Add gave e, with an entry for each of some classes. It is nil if e has no such field.
func Read[T any](e *stream.Event, field string) (byClass map[string]T, err error) {
	if text := e.Field(field); text != nil && json.Unmarshal(text, &byClass) != nil {
		return nil, fmt.Errorf("its field %s is not as tau writes it; leave that field out", field)
	}
	return byClass, nil
}
