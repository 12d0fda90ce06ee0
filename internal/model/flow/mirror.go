package flow

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Mirror writes an operator's own records. The operator says what
// each now is, and the Mirror numbers its key and writes only what changed.
type Mirror struct {
	out Sink
	ids IDs
	Builder
	lines  Cutter
	passed Event
	// changes and points are the memory of Update's event, and places tell where its record has those attributes.
	changes Event
	points  []Point
	places  []int
}

// A Written is one record as a reader of the output now holds it. The zero value is not live.
type Written struct {
	Record
	id   ID
	live bool
}

// IsLive reports whether the record is in the output.
func (w *Written) IsLive() bool { return w.live }

// NewMirror returns a Mirror that writes to out.
func NewMirror(out Sink) *Mirror { return &Mirror{out: out} }

// Mark writes a line that is about no record, and has no fields.
func (m *Mirror) Mark(t stream.Time, op stream.Op) error {
	return m.out.Take(m.Start(t, op, 0, ""))
}

// State writes a record of the checkpoint. The names in attrs must be distinct.
func (m *Mirror) State(w *Written, t stream.Time, key string, attrs []Attr) error {
	return m.whole(w, stream.State, t, key, attrs)
}

// Only writes a record of which there is no other line, and keeps no copy of it.
func (m *Mirror) Only(t stream.Time, op stream.Op, key string, attrs []Attr) error {
	e := m.Whole(t, op, m.ids.New(), key, attrs)
	e.IsOnly = true
	return m.out.Take(e)
}

func (m *Mirror) whole(w *Written, op stream.Op, t stream.Time, key string, attrs []Attr) error {
	if !w.live {
		w.Key, w.id, w.live = key, m.ids.New(), true
	}
	w.empty(len(attrs))
	for _, attr := range attrs {
		w.add(attr.Name, attr.Value)
	}
	return m.out.Take(m.Whole(t, op, w.id, key, attrs))
}

// Put makes attrs, whose names must be distinct, the whole record. It writes a create, an update or nothing.
func (m *Mirror) Put(w *Written, t stream.Time, key string, attrs []Attr) error {
	if !w.live {
		return m.whole(w, stream.Create, t, key, attrs)
	}
	e := m.Start(t, stream.Update, w.id, key)
	before, kept, guess := len(w.attrs), 0, 0
	for _, attr := range attrs {
		if i := w.find(attr.Name, &guess); i < 0 {
			w.add(attr.Name, attr.Value)
			m.Add(attr.Name, attr.Value)
		} else {
			kept++
			m.change(&w.attrs[i], attr.Value)
		}
		guess++
	}
	if kept < before {
		e.Unset = w.namesBeyond(attrs)
		w.remove(e.Unset)
	}
	if len(e.Set)+len(e.Unset) == 0 {
		return nil
	}
	return m.out.Take(e)
}

func (m *Mirror) change(attr *Attr, v value.Value) {
	if !attr.Value.Same(v) {
		attr.Value.Set(v)
		m.Add(attr.Name, v)
	}
}

// namesBeyond returns the names that r has besides those of some of its attributes.
func (r *Record) namesBeyond(some []Attr) (names []string) {
	stays := make([]bool, len(r.attrs))
	for _, attr := range some {
		stays[r.search(attr.Name)] = true
	}
	for i, attr := range r.attrs {
		if !stays[i] {
			names = append(names, attr.Name)
		}
	}
	return names
}

// Follow is State or Put, as the op of the event that caused the write calls for.
func (m *Mirror) Follow(w *Written, cause *Event, key string, attrs []Attr) error {
	if cause.Op == stream.State {
		return m.State(w, cause.Time, key, attrs)
	}
	return m.Put(w, cause.Time, key, attrs)
}

// Pass writes a whole record or an update as it is, but for its number. For a later Put, w must Apply it too.
func (m *Mirror) Pass(w *Written, line *Event) error {
	if !w.live {
		w.Key, w.id, w.live = line.Key, m.ids.New(), true
	}
	return m.out.Take(line.Renumbered(w.id, &m.passed))
}

// Delete removes a record, if it is live.
func (m *Mirror) Delete(w *Written, t stream.Time) error {
	if !w.live {
		return nil
	}
	e := m.Start(t, stream.Delete, w.id, w.Key)
	m.ids.Free(w.id)
	w.live = false
	w.empty(0)
	return m.out.Take(e)
}

// Update gives some attributes of a live record new values, and leaves the
// others as they are. It may be a run, and an absent value removes its attribute.
func (m *Mirror) Update(w *Written, fields []Field) error { return m.Relay(w, fields, nil) }

// Relay is Update for fields that are all of an event, unless that is nil.
// If each point is a change, it passes on that event, which so need not be spelled anew.
func (m *Mirror) Relay(w *Written, fields []Field, whole *Event) error {
	e := &m.changes
	e.Time, e.Op, e.ID, e.Key, e.Set = stream.MaxTime, stream.Update, w.id, w.Key, e.Set[:0]
	m.points, m.places = m.points[:0], m.places[:0]
	reshapes, guess := false, 0
	for i := range fields {
		var held value.Value
		at := w.find(fields[i].Name, &guess)
		if at >= 0 {
			held = w.attrs[at].Value
		}
		guess++
		changed, removes := m.withoutRepeats(fields[i].Points, held)
		if len(changed) < len(fields[i].Points) {
			whole = nil
		}
		if len(changed) > 0 {
			reshapes, m.places = reshapes || removes || at < 0, append(m.places, at)
			e.Time, e.Set = min(e.Time, changed[0].Time), AppendField(e.Set, fields[i].Name, changed)
		}
	}
	switch {
	case len(e.Set) == 0:
		return nil
	case reshapes:
		return m.updateByLine(w, e)
	}
	for i, at := range m.places {
		w.attrs[at].Value.Set(e.Set[i].Last())
	}
	if whole != nil {
		return m.Pass(w, whole)
	}
	return m.out.Take(e)
}

// withoutRepeats returns the points that change a value, and whether one of them is absent. It copies them only if some do not.
func (m *Mirror) withoutRepeats(points []Point, held value.Value) (changed []Point, removes bool) {
	n := 0
	for ; n < len(points) && !points[n].Value.Same(held); n++ {
		held = points[n].Value
		removes = removes || held.Kind() == value.Absent
	}
	if n >= len(points)-1 {
		return points[:n], removes
	}
	start := len(m.points)
	m.points = append(m.points, points[:n]...)
	for n++; n < len(points); n++ {
		if p := &points[n]; !p.Value.Same(held) {
			m.points, held = append(m.points, *p), p.Value
			removes = removes || held.Kind() == value.Absent
		}
	}
	return m.points[start:], removes
}

func (m *Mirror) updateByLine(w *Written, changes *Event) error {
	m.lines.Start(changes)
	for line := m.lines.Line(); line != nil; line = m.lines.Line() {
		e := m.Start(line.Time, stream.Update, w.id, w.Key)
		for i := range line.Set {
			if f := &line.Set[i]; f.Last().Kind() == value.Absent {
				e.Unset = append(e.Unset, f.Name)
			} else {
				m.Add(f.Name, f.Last())
			}
		}
		slices.SortFunc(e.Unset, func(a, b string) int { return w.search(a) - w.search(b) })
		w.Apply(e)
		if err := m.out.Take(e); err != nil {
			return err
		}
	}
	return nil
}

// A Builder makes events of one line, each in the memory of the last. The zero value is ready to use.
type Builder struct {
	event  Event
	points []Point
}

// Start returns an event without attributes.
func (b *Builder) Start(t stream.Time, op stream.Op, id ID, key string) *Event {
	e := &b.event
	e.Time, e.Op, e.ID, e.Key, e.Set, e.Unset, e.IsOnly = t, op, id, key, e.Set[:0], nil, false
	b.points = b.points[:0]
	return e
}

// Add makes the event set one more attribute.
func (b *Builder) Add(name string, v value.Value) {
	addField(&b.event.Set, &b.points, name, b.event.Time, v)
}

// addField appends a field and its one point.
func addField(fields *[]Field, points *[]Point, name string, t stream.Time, v value.Value) {
	*points = append(*points, Point{})
	last := (*points)[len(*points)-1:]
	last[0].Time, last[0].Value = t, v
	*fields = AppendField(*fields, name, last)
}

// Whole returns an event that sets the given attributes.
func (b *Builder) Whole(t stream.Time, op stream.Op, id ID, key string, attrs []Attr) *Event {
	e := b.Start(t, op, id, key)
	b.points, e.Set = resized(b.points, len(attrs)), resized(e.Set, len(attrs))
	for i := range attrs {
		b.points[i].Time, b.points[i].Value = t, attrs[i].Value
		e.Set[i].Name, e.Set[i].Points = attrs[i].Name, b.points[i:i+1]
	}
	return e
}
