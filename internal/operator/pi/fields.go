package pi

import (
	"bytes"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A fieldPicker is the fast path of a projection to plain top-level fields, which is what
// tau --attrs mostly is. It takes the updates that only give such fields new values.
type fieldPicker struct {
	names   []string
	records record.Index[picked]
	event   stream.Event
}

// A picked is a record as it came in and as it went out. The fast path updates only out, and in then lags.
type picked struct {
	in, out *record.Record
	lags    bool // which also shows that in is still by field, without a look at it
}

// newFieldPicker returns nil unless all paths are distinct top-level fields.
func newFieldPicker(kept []*record.Selector) *fieldPicker {
	p := &fieldPicker{}
	for _, selector := range kept {
		name := selector.Path().String()
		if len(selector.Paths()) > 1 || !record.IsField(name) || slices.Contains(p.names, name) {
			return nil
		}
		p.names = append(p.names, name)
	}
	return p
}

// keepsAll reports whether e is an update that needs no narrowing. p may be nil.
func (p *fieldPicker) keepsAll(e *stream.Event) bool {
	if p == nil || e.Op != stream.Update || len(e.Unset) > 0 {
		return false
	}
	for i := range e.Set {
		if !slices.Contains(p.names, e.Set[i].Name) {
			return false
		}
	}
	return len(e.Set) > 0
}

// pick returns the update to write for a narrowed one, which has no attributes if nothing changed.
// It returns nil, and changes nothing, for any event that it cannot take.
func (p *fieldPicker) pick(e *stream.Event) *stream.Event {
	const mostAttrs = 8 // beyond which the search below is no longer quick
	r := p.records.Get(e.Key)
	if r == nil || e.Op != stream.Update || len(e.Unset) > 0 || len(e.Set) > mostAttrs || !r.lags && !r.in.IsByField() {
		return nil
	}
	out, found := &p.event, 0
	out.Time, out.Op, out.Key, out.Set = e.Time, e.Op, e.Key, out.Set[:0]
	for _, name := range p.names {
		if attr := find(e.Set, name); attr != nil {
			old := r.out.Attr(name)
			switch found++; {
			case old == nil:
				return nil // only the general path notes that some record has the field
			case value.KindOf(attr.Value) >= value.String && value.Equal(old, attr.Value):
				return nil // it may be spelled anew, which in must remember
			case !bytes.Equal(old, attr.Value):
				out.Set = append(out.Set, stream.Attr{Name: name, Value: attr.Value})
			}
		}
	}
	if found < len(e.Set) { // a name is repeated, or lies below a field
		return nil
	}
	r.out.Update(out.Set, nil)
	r.lags = true
	return out
}

func find(attrs []stream.Attr, name string) *stream.Attr {
	for i := range attrs {
		if attrs[i].Name == name {
			return &attrs[i]
		}
	}
	return nil
}

// catchUp comes before the general path takes an event.
func (p *fieldPicker) catchUp(key string) {
	if r := p.records.Get(key); r != nil && r.lags {
		r.in.Update(r.out.Attrs(), nil)
		r.lags = false
	}
}

// follow notes which records the general path holds, after it has taken an event.
func (p *fieldPicker) follow(key string, in, out *record.Record) {
	if p.records.Get(key) != nil {
		p.records.Delete(key)
	}
	if in != nil && out != nil {
		p.records.Put(key, picked{in: in, out: out})
	}
}
