package flow

import "github.com/deltapipe/deltapipe/internal/model/value"

// A Backlog keeps copies of an instant's events, for an operator that must see
// the instant's end before it acts on them. The zero value is ready to use.
type Backlog struct {
	events []Event
	fields []Field
	points []Point
	unset  []string
	text   []byte
}

// Add copies an event about a record, which is no run.
func (b *Backlog) Add(e *Event) {
	fields, unset := len(b.fields), len(b.unset)
	for i := range e.Set {
		v := e.Set[i].Last()
		if _, _, isDecimal := v.Decimal(); !isDecimal {
			start := len(b.text)
			b.text = v.AppendJSON(b.text)
			v = value.Of(b.text[start:])
		}
		addField(&b.fields, &b.points, e.Set[i].Name, e.Time, v)
	}
	b.unset = append(b.unset, e.Unset...)
	b.events = append(b.events, Event{Time: e.Time, Op: e.Op, ID: e.ID, Key: e.Key, Set: b.fields[fields:], Unset: b.unset[unset:]})
}

// Take empties the backlog. The events that it returns are valid until the next Add.
func (b *Backlog) Take() []Event {
	events := b.events
	b.events, b.fields, b.points, b.unset, b.text = b.events[:0], b.fields[:0], b.points[:0], b.unset[:0], b.text[:0]
	return events
}
