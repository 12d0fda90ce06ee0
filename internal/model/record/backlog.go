package record

import (
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A Backlog keeps copies of an instant's events, for an operator that must see
// the instant's end before it acts on them. The zero value is ready to use.
type Backlog struct {
	events []stream.Event
	attrs  []stream.Attr
	values []byte
}

// Add copies an event about a record.
func (b *Backlog) Add(e *stream.Event) {
	attrs, values := b.attrs, b.values
	for i := range e.Set {
		start := len(values)
		values = append(values, e.Set[i].Value...)
		attrs = append(attrs, stream.Attr{Name: e.Set[i].Name, Value: slices.Clip(values[start:])})
	}
	b.events = append(b.events, stream.Event{Time: e.Time, Op: e.Op, Key: e.Key, Set: slices.Clip(attrs[len(b.attrs):]), Unset: slices.Clone(e.Unset)})
	b.attrs, b.values = attrs, values
}

// Take empties the backlog. The events that it returns are valid until the next Add.
func (b *Backlog) Take() []stream.Event {
	events := b.events
	b.events, b.attrs, b.values = b.events[:0], b.attrs[:0], b.values[:0]
	return events
}
