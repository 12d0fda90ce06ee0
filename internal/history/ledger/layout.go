package ledger

import (
	"bytes"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A layout splits objects into their fields. It allocates nothing for names that it has met
// before, and need not even look one up if it follows the same name as last time.
type layout struct {
	labels map[string]*label
	start  label // stands before the first
	splits int
	attrs  []stream.Attr
}

// A label is what stands before a field's value.
type label struct {
	text, name string // the quoted name with its colon, and the name of the attribute
	next       *label
	split      int // the last that met it
}

// fields is record.Fields, with a result that is valid until the next call.
func (l *layout) fields(whole []byte) []stream.Attr {
	if value.KindOf(whole) != value.Object {
		return record.Fields(whole)
	}
	l.splits++
	attrs, last := l.attrs[:0], &l.start
	for at := 1; at < len(whole)-1; {
		next := last.next
		if next == nil || len(whole)-at < len(next.text) || string(whole[at:at+len(next.text)]) != next.text {
			next = l.find(whole[at : jsontext.Skip(whole, at)+1])
			last.next = next
		}
		if next == nil || next.split == l.splits { // a name may be repeated
			return record.Fields(whole)
		}
		start := at + len(next.text)
		end := jsontext.Skip(whole, start)
		attrs = append(attrs, stream.Attr{}) // filling it in place is quicker than a copy
		attrs[len(attrs)-1].Name, attrs[len(attrs)-1].Value = next.name, whole[start:end:end]
		next.split, last, at = l.splits, next, end+1
	}
	l.attrs = attrs
	return attrs
}

// find returns nil for a name with an escape, which has other spellings too, and once it knows too many. Names can be ids.
func (l *layout) find(text []byte) *label {
	const mostLabels = 10_000
	if known := l.labels[string(text)]; known != nil || len(l.labels) == mostLabels || bytes.IndexByte(text, '\\') >= 0 {
		return known
	}
	if l.labels == nil {
		l.labels = map[string]*label{}
	}
	met := &label{text: string(text)}
	met.name = stream.Path{{Field: met.text[1 : len(text)-2]}}.String()
	l.labels[met.text] = met
	return met
}
