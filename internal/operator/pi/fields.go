package pi

import (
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

// A picked is a record as it came in and as it went out.
type picked struct{ in, out *record.Record }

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

// pick returns the update to write for a narrowed one, which has no attributes if nothing changed.
// It returns nil, and changes nothing, for any event that it cannot take.
func (p *fieldPicker) pick(e *stream.Event) *stream.Event {
	const mostAttrs = 8 // beyond which the search below is no longer quick
	r := p.records.Get(e.Key)
	if r == nil || e.Op != stream.Update || len(e.Unset) > 0 || len(e.Set) > mostAttrs || !r.in.IsByField() {
		return nil
	}
	out, found := &p.event, 0
	out.Time, out.Op, out.Key, out.Set = e.Time, e.Op, e.Key, out.Set[:0]
	for _, name := range p.names {
		if i := slices.IndexFunc(e.Set, func(attr stream.Attr) bool { return attr.Name == name }); i >= 0 {
			if found++; !value.Equal(r.out.Attr(e.Set[i].Name), e.Set[i].Value) {
				out.Set = append(out.Set, e.Set[i])
			}
		}
	}
	if found < len(e.Set) { // a name is repeated, or lies below a field
		return nil
	}
	r.in.Update(e.Set, nil)
	r.out.Update(out.Set, nil)
	return out
}

// follow notes which records the general path holds, after it has taken an event.
func (p *fieldPicker) follow(key string, in, out *record.Record) {
	if p.records.Get(key) != nil {
		p.records.Delete(key)
	}
	if in != nil && out != nil {
		p.records.Put(key, picked{in, out})
	}
}
