package column

import (
	"github.com/deltapipe/deltapipe/internal/model/trail"
	"github.com/deltapipe/deltapipe/stream"
)

// A Batch is the selected lines of one block, to be taken in order as events or as
// text. Decoding another block reuses its memory. The zero value has no lines.
type Batch struct {
	rows     []line // their shapes are forms
	position int
	keys     []string
	forms    []form
	ops      []stream.Op // of the forms
	// Value i is text[ends[i]:ends[i+1]].
	text     []byte
	ends     []uint32
	noValues bool // of attributes

	// These are of the joined updates.
	joins  []joined
	names  []string
	trails []trail.Trail
	latest *trail.Update

	asText bool
	formatter

	event stream.Event
}

// Done reports whether all lines have been taken.
func (b *Batch) Done() bool { return b.position == len(b.rows) }

// Rewind lets the lines be taken again as events.
func (b *Batch) Rewind() { b.position = 0 }

// Peek returns the time and op of the next line.
func (b *Batch) Peek() (stream.Time, stream.Op) {
	row := &b.rows[b.position]
	if row.shape == joinedForm {
		return row.time, stream.Update
	}
	return row.time, b.ops[row.shape]
}

// Next takes one line, unless they were selected as text. The event is valid until the next call.
func (b *Batch) Next() *stream.Event {
	row := &b.rows[b.position]
	b.position++
	e := &b.event
	if e.Time, e.Key = row.time, b.keys[row.key]; row.shape == joinedForm {
		b.nextJoined(&b.joins[row.first])
		return e
	} else if b.latest != nil {
		b.latest.Event = nil
	}
	f := &b.forms[row.shape]
	e.Op, e.Unset = f.op, f.unset
	values := len(f.set)
	if b.noValues {
		e.Set, values = e.Set[:0], 0
		for _, name := range f.set {
			e.Set = append(e.Set, stream.Attr{Name: name})
		}
	} else {
		e.Set = b.attrs(e.Set, f.set, b.ends[row.first:])
	}
	if e.Extra = e.Extra[:0]; len(f.extra) > 0 {
		e.Extra = b.attrs(e.Extra, f.extra, b.ends[int(row.first)+values:])
	}
	return e
}

func (b *Batch) attrs(attrs []stream.Attr, names []string, ends []uint32) []stream.Attr {
	attrs = attrs[:0]
	for i, name := range names {
		attrs = append(attrs, stream.Attr{Name: name, Value: b.text[ends[i]:ends[i+1]:ends[i+1]]})
	}
	return attrs
}
