package alert

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// The kinds of event.
const (
	firing   = "firing"
	resolved = "resolved"
)

// A change is an event that has no id yet.
type change struct {
	kind, key string
	time      stream.Time
	value     json.RawMessage
}

// An event is what the command gets.
type event struct {
	Event string          `json:"event"`
	Key   string          `json:"key"`
	Time  string          `json:"time"`
	Value json.RawMessage `json:"value"`
	ID    string          `json:"id"`
}

// enqueue makes pending events of changes, in the order of their times.
// An id is not random, so that a run from an older copy of the state gives the same.
func (s *state) enqueue(changes []change, zone *time.Location) {
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.time, b.time) })
	for _, c := range changes {
		s.Count++
		id := sha256.Sum256(fmt.Appendf(nil, "%q %d %s %q %d", s.Text, s.Count, c.kind, c.key, int64(c.time)))
		s.Pending = append(s.Pending, event{c.kind, c.key, clock.Format(c.time, zone), c.value, hex.EncodeToString(id[:16])})
	}
}

// lineOf spells v as a line of JSON, in which the values of records keep their spelling.
func lineOf[T event | *state](v T) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return line.Bytes(), err
}
