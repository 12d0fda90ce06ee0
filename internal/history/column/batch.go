package column

import (
	"bytes"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/trail"
	"github.com/deltapipe/deltapipe/stream"
)

// A Batch is the selected lines of one block, to be taken in order as events or as
// text. Decoding another block reuses its memory. The zero value has no lines.
type Batch struct {
	rows     []line // their shapes are forms
	position int
	keys     []key
	forms    []form
	// Value i is text[ends[i]:ends[i+1]].
	text     []byte
	ends     []uint32
	noValues bool // of attributes

	// These are of the joined updates.
	joins  []joined
	names  []string
	trails []trail.Trail
	latest *trail.Update

	event   stream.Event
	stamp   []byte // a line up to the end of its time, if that is stamped
	stamped stream.Time
}

type key struct {
	text   string
	quoted []byte // made when first needed
}

// Done reports whether all lines have been taken.
func (b *Batch) Done() bool { return b.position == len(b.rows) }

// Peek returns the time and op of the next line.
func (b *Batch) Peek() (stream.Time, stream.Op) {
	row := &b.rows[b.position]
	if row.shape == joinedForm {
		return row.time, stream.Update
	}
	return row.time, b.forms[row.shape].op
}

// Next takes one line. The event is valid until the next call.
func (b *Batch) Next() *stream.Event {
	row := &b.rows[b.position]
	b.position++
	e := &b.event
	if e.Time, e.Key = row.time, b.keys[row.key].text; row.shape == joinedForm {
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

// enoughText stays within the processor's cache, and is worth a write of its own.
const enoughText = 64 << 10

// AppendLines takes some of the lines before until, and at least one if there are any. None may be joined.
func (b *Batch) AppendLines(dst []byte, until stream.Time) []byte {
	for enough := len(dst) + enoughText; len(dst) < enough && !b.Done() && b.rows[b.position].time < until; b.position++ {
		row := &b.rows[b.position]
		f := &b.forms[row.shape]
		if f.literals == nil {
			f.spell()
		}
		if row.time != b.stamped || b.stamp == nil {
			b.stamp, b.stamped = row.time.AppendSeconds(append(slices.Grow(b.stamp[:0], shortText), f.literals[0]...)), row.time
		}
		dst = append(appendShort(dst, b.stamp), f.literals[1]...)
		if f.op.HasKey() {
			k := &b.keys[row.key]
			if k.quoted == nil {
				k.quoted = jsontext.Quote(k.text)
			}
			dst = append(dst, k.quoted...)
		}
		dst = append(dst, f.literals[2]...)
		ends := b.ends[row.first:]
		for i, literal := range f.literals[3:] {
			dst = appendShort(appendShort(dst, b.text[ends[i]:ends[i+1]]), literal)
		}
	}
	return dst
}

// appendShort is append. It copies a fixed size where there is room, which saves a call for each few bytes.
func appendShort(dst, src []byte) []byte {
	if n := len(dst); len(src) <= shortText && cap(src) >= shortText && cap(dst)-n >= shortText {
		*(*[shortText]byte)(dst[n : n+shortText]) = [shortText]byte(src[:shortText])
		return dst[:n+len(src)]
	}
	return append(dst, src...)
}

// shortText is the most that the compiler copies without a call.
const shortText = 16

// spell has package stream write a line of this form with marks for its values, and cuts that up.
func (f *form) spell() {
	mark := []byte{0} // which a name cannot hold unescaped
	e := &stream.Event{Op: f.op, Unset: f.unset}
	for _, name := range f.set {
		e.Set = append(e.Set, stream.Attr{Name: name, Value: mark})
	}
	for _, name := range f.extra {
		e.Extra = append(e.Extra, stream.Attr{Name: name, Value: mark})
	}
	line, _ := stream.AppendLine(nil, e) // a block's text is far below the limit of a line
	beforeTime, rest, _ := bytes.Cut(line, e.Time.AppendSeconds(nil))
	var beforeKey []byte
	if f.op.HasKey() {
		beforeKey, rest, _ = bytes.Cut(rest, jsontext.Quote(e.Key))
	}
	f.literals = append([][]byte{beforeTime, beforeKey}, bytes.Split(rest, mark)...)
	for i, literal := range f.literals {
		f.literals[i] = slices.Grow(literal, shortText)
	}
}
