package rows

import (
	"math/bits"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// Read returns the cells that a record of the Table has now. They are valid until it changes, or the next call.
func (t *Tracker[S]) Read(r *flow.Record) (_ []flow.Attr, err error) {
	t.cells = t.cells[:0]
	for i := range t.columns.Paths {
		t.cells = append(t.cells, flow.Attr{Value: canonical(t.Table.Value(r, i))})
	}
	switch {
	case !t.columns.Fields:
	case slices.ContainsFunc(r.Attrs(), func(attr flow.Attr) bool { return !record.IsField(attr.Name) }):
		t.cells, err = t.assembler.appendFields(t.cells, r)
	default:
		for _, attr := range r.Attrs() {
			t.cells = append(t.cells, flow.Attr{Name: attr.Name, Value: canonical(attr.Value)})
		}
	}
	return t.cells, err
}

func canonical(v value.Value) value.Value {
	if v.Kind() < value.String {
		return v
	}
	return value.Of(value.Canonical(v.JSON()))
}

// Clone returns cells in memory of their own. Their short texts lie together, which a long one that is replaced must not pin.
func Clone(cells []flow.Attr) []flow.Attr {
	isShort := func(v value.Value) bool { return v.Kind() >= value.String && v.Size() <= 128 }
	size := 0
	for i := range cells {
		if isShort(cells[i].Value) {
			size += cells[i].Value.Size()
		}
	}
	cloned, room := make([]flow.Attr, len(cells)), make([]byte, size)
	for i := range cells {
		cloned[i].Name = cells[i].Name
		if v := cells[i].Value; isShort(v) {
			cloned[i].Value, room = v.CloneInto(room)
		} else {
			cloned[i].Value = v.Clone()
		}
	}
	return cloned
}

func (t *Tracker[S]) refill(r *Row[S]) error {
	cells, err := t.Read(r.record)
	if err == nil {
		t.reshape(r, cells)
	}
	return err
}

// reshape gives a row the cells that Read has returned for it.
func (t *Tracker[S]) reshape(r *Row[S], cells []flow.Attr) {
	r.Cells, t.isReshaped = Clone(cells), true
	attrs := r.record.Attrs()
	r.width, r.touched = len(attrs), 0
	r.isAligned = t.columns.Fields && len(attrs) <= 64 &&
		slices.EqualFunc(attrs, cells[len(t.columns.Paths):], func(a, b flow.Attr) bool { return a.Name == b.Name })
}

// noteTouched is called once an update has been applied.
func (r *Row[S]) noteTouched(e *flow.Event) {
	attrs := r.record.Attrs()
	r.isAligned = len(e.Unset) == 0 && len(attrs) == r.width
	for i := 0; i < len(e.Set) && r.isAligned; i++ {
		place := 0
		for attrs[place].Name != e.Set[i].Name {
			place++
		}
		r.touched |= 1 << place
	}
}

func (t *Tracker[S]) refresh(r *Row[S]) error {
	for i, path := range t.columns.Paths {
		if !path.IsKeyPart() {
			t.update(r, i, t.Table.Value(r.record, i))
		}
	}
	if !t.columns.Fields {
		return nil
	}
	attrs, touched := r.record.Attrs(), r.touched
	r.touched = 0
	if r.isAligned {
		for ; touched != 0; touched &= touched - 1 {
			i := bits.TrailingZeros64(touched)
			t.update(r, len(t.columns.Paths)+i, attrs[i].Value)
		}
		return nil
	}
	if t.updateFields(r, attrs) {
		r.isAligned, r.width = len(attrs) <= 64, len(attrs)
		return nil
	}
	cells, err := t.Read(r.record)
	if err != nil {
		return err
	}
	if fields := cells[len(t.columns.Paths):]; !t.updateFields(r, fields) && !t.updateFields(r, inOrderOf(r.Cells[len(t.columns.Paths):], fields)) {
		t.reshape(r, cells)
	}
	return nil
}

func (t *Tracker[S]) update(r *Row[S], place int, v value.Value) {
	cell := &r.Cells[place].Value
	if cell.IsSpelledAs(v) {
		return
	}
	v = canonical(v)
	if !cell.IsSpelledAs(v) {
		cell.Set(v)
		t.changed = append(t.changed, place)
	}
}

// updateFields gives up, and returns false, unless attrs have the names that the row has, in the same order.
func (t *Tracker[S]) updateFields(r *Row[S], attrs []flow.Attr) bool {
	first := len(t.columns.Paths)
	cells := r.Cells[first:]
	if len(attrs) != len(cells) {
		return false
	}
	for i := range attrs {
		if attrs[i].Name != cells[i].Name {
			return false
		}
		t.update(r, first+i, attrs[i].Value)
	}
	return true
}

// inOrderOf returns fields, in the order of model if that has the same names.
func inOrderOf(model, fields []flow.Attr) []flow.Attr {
	if len(model) != len(fields) {
		return fields
	}
	places := make(map[string]int, len(model))
	for i, attr := range model {
		places[attr.Name] = i
	}
	return slices.SortedFunc(slices.Values(fields), func(a, b flow.Attr) int { return places[a.Name] - places[b.Name] })
}
