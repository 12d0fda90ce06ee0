package flow

import (
	"iter"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Table holds the live records for an operator, and tells what its selectors read in each event.
//
// As a rule a selector reads one attribute, or a place inside one, and so its points come straight
// from the event. A record is tangled if it has several attributes that affect one selector, as
// pos.x and pos.y do pos. Those are put together again after each line.
type Table struct {
	uses
	watch     *record.Watch
	keepsRest bool
	records   ByID[*Record]
	spare     []*Record
	glanced   Record
	shapes    [16]shape

	readings []reading // one for each selector
	values   []value.Value
	// places has, for the update that was read last, where its record has each attribute or -1. It is short if some are new.
	places  []int
	scratch Scratch
	speller Speller
}

// A reading is what one selector read in the latest event.
type reading struct {
	points []Point
	path   stream.Path
	// route and use are those of the attribute that it last read, in any record.
	route *route
	use   *use
	room  []Point
	steps int // how many points Steps has passed
	count int // of the attributes that affect it, while those are counted
}

// NewTable returns a Table whose records have only what the selectors read, unless keepsRest is set.
func NewTable(selectors []*record.Selector, keepsRest bool) *Table {
	return &Table{
		uses: newUses(selectors), watch: record.NewWatch(selectors...), keepsRest: keepsRest,
		readings: make([]reading, len(selectors)), values: make([]value.Value, len(selectors)),
	}
}

// Watch knows which selectors have matched no record.
func (t *Table) Watch() *record.Watch { return t.watch }

// Points returns what selector i read in the latest event: nothing if that did not touch it or was a delete,
// and exactly one point if it was a whole record. A value may be absent, or the same as the one before.
func (t *Table) Points(i int) []Point { return t.readings[i].points }

// Path returns where selector i found its last point, or nil if that is absent.
func (t *Table) Path(i int) stream.Path { return t.readings[i].path }

// Record returns a live record.
func (t *Table) Record(id ID) *Record { return t.records[id] }

// All yields the live records, in no order.
func (t *Table) All() iter.Seq2[ID, *Record] {
	return func(yield func(ID, *Record) bool) {
		for id, r := range t.records {
			if r != nil && !yield(ID(id), r) {
				return
			}
		}
	}
}

// Take applies an event about a record, and returns the record as it now is.
// After a delete that is as it last was, and the caller may keep it.
func (t *Table) Take(e *Event) (*Record, error) {
	switch e.Op {
	case stream.Update:
		r := t.records[e.ID]
		_, err := t.Read(r, e)
		t.Commit(r, e)
		return r, err
	case stream.Delete:
		r := t.records[e.ID]
		t.records[e.ID] = nil
		t.forget()
		return r, nil
	}
	return t.takeWhole(e)
}

// Drop forgets a record, whose memory is then used again. It takes the place of Take for a delete.
func (t *Table) Drop(id ID) {
	t.spare, t.records[id] = append(t.spare, t.records[id]), nil
	t.forget()
}

// Touched reports whether any selector has Points.
func (t *Table) Touched() bool {
	for i := range t.readings {
		if len(t.readings[i].points) > 0 {
			return true
		}
	}
	return false
}

func (t *Table) forget() {
	for i := range t.readings {
		t.readings[i].points = nil
	}
}

func (t *Table) takeWhole(e *Event) (*Record, error) {
	slot := t.records.At(e.ID)
	if n := len(t.spare) - 1; *slot == nil && n >= 0 {
		*slot, t.spare = t.spare[n], t.spare[:n]
	} else if *slot == nil {
		*slot = &Record{}
	}
	return *slot, t.fill(*slot, e)
}

// Glance is Take for an event that IsOnly. The table does not keep the record, which is valid until the next call.
func (t *Table) Glance(e *Event) (*Record, error) { return &t.glanced, t.fill(&t.glanced, e) }

// fill makes r a whole record, and reads it.
func (t *Table) fill(r *Record, e *Event) error {
	if t.watch.IsLooking() {
		t.watch.Touched(t.speller.Spell(e))
	}
	r.Key = e.Key
	t.Apply(r, e)
	for i := range t.readings {
		v, path, err := t.locate(r, i)
		if err != nil {
			return err
		}
		read := &t.readings[i]
		read.room = append(read.room[:0], Point{e.Time, v})
		read.points, read.path = read.room, path
	}
	return nil
}

// Commit is the half of Take that changes a record, for the update that Read has just read.
func (t *Table) Commit(r *Record, e *Event) {
	if len(t.places) < len(e.Set) || len(e.Unset) > 0 {
		t.Apply(r, e)
		return
	}
	for i, at := range t.places {
		if at >= 0 {
			r.attrs[at].Value.Set(e.Set[i].Last())
		}
	}
}

// Apply changes a record, and reads nothing.
func (t *Table) Apply(r *Record, e *Event) {
	if e.Op != stream.Update {
		t.replace(r, e)
		return
	}
	reshaped := false
	if len(e.Unset) > 0 {
		r.remove(e.Unset)
		reshaped = slices.ContainsFunc(e.Unset, func(name string) bool { return t.of(name).routes != nil })
	}
	if t.set(r, e.Set) || reshaped {
		t.survey(r)
	}
}

// set reports whether the record has gained an attribute that a selector reads.
func (t *Table) set(r *Record, fields []Field) (gained bool) {
	for i := range fields {
		f := &fields[i]
		u := t.of(f.Name)
		if (t.keepsRest || u.routes != nil) && r.set(u.name, f.Last(), &u.guess) {
			gained = gained || u.routes != nil
		}
	}
	return gained
}

// survey finds which selectors have nothing to read in a record, and whether it is tangled.
func (t *Table) survey(r *Record) {
	r.tangled, r.lacks = false, ^uint32(0)
	for i := range t.readings {
		t.readings[i].count = 0
	}
	for i := range r.attrs {
		u := t.of(r.attrs[i].Name)
		for n := range u.routes {
			read := &t.readings[u.routes[n].selector]
			read.count++
			r.tangled = r.tangled || u.tangles || read.count > 1
			r.lacks &^= 1 << u.routes[n].selector
		}
	}
}

// Value returns what selector i reads in a record.
func (t *Table) Value(r *Record, i int) value.Value {
	v, _, _ := t.locate(r, i) // Take has reported a record that cannot be put together
	return v
}

// Locate is Value, and also tells where that was found.
func (t *Table) Locate(r *Record, i int) (value.Value, stream.Path) {
	v, path, _ := t.locate(r, i) // likewise
	return v, path
}

func (t *Table) locate(r *Record, i int) (value.Value, stream.Path, error) {
	if r.tangled {
		v, path, err := t.selectors[i].Locate(r.Spelled(&t.scratch))
		return value.Of(v).Clone(), path, err
	}
	read := &t.readings[i]
	at := -1
	if read.use != nil {
		at = r.find(read.use.name, &read.use.guess)
	} else if selector := t.selectors[i]; selector.IsKeyPart() {
		return value.FromText(selector.OfKey(r.Key)), selector.Path(), nil
	}
	if at < 0 && r.lacks>>i&1 == 0 {
		at = t.reroute(r, i)
	}
	if at < 0 {
		return value.Value{}, nil, nil
	}
	v, path := read.route.Read(r.attrs[at].Value)
	return v, path, nil
}

// reroute returns the place of the attribute that selector i reads in a record, or -1.
func (t *Table) reroute(r *Record, i int) int {
	for at := range r.attrs {
		u := t.of(r.attrs[at].Name)
		for n := range u.routes {
			if u.routes[n].selector == i {
				t.readings[i].route, t.readings[i].use = &u.routes[n], u
				return at
			}
		}
	}
	return -1
}
