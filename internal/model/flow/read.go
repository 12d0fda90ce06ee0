package flow

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Effect is what an update does to the values that some selectors read.
type Effect uint8

// The effects.
const (
	Untouched Effect = iota
	Direct           // each selector that it touches reads the same attribute before and after
	Reshaping
)

// Read finds the Points of an update, and leaves the record as it was before.
func (t *Table) Read(r *Record, e *Event) (Effect, error) {
	t.forget()
	t.places = t.places[:0]
	for _, name := range e.Unset {
		if t.of(name).routes != nil {
			return Reshaping, t.readByLine(r, e)
		}
	}
	effect := Untouched
	for i := range e.Set {
		f := &e.Set[i]
		u := t.of(f.Name)
		if u.routes == nil && !t.keepsRest {
			t.places = append(t.places, -1)
			continue
		}
		at := r.find(u.name, &u.guess)
		if at >= 0 {
			t.places = append(t.places, at)
		}
		if u.routes == nil {
			continue
		}
		if r.tangled || at < 0 {
			t.places = t.places[:0]
			return Reshaping, t.readByLine(r, e)
		}
		effect = Direct
		for n := range u.routes {
			t.readings[u.routes[n].selector].follow(&u.routes[n], u, f.Points)
		}
	}
	return effect, nil
}

func (read *reading) follow(through *route, u *use, points []Point) {
	read.route, read.use = through, u
	if through.IsWhole() {
		read.points, read.path = points, through.Path
		return
	}
	read.room = read.room[:0]
	for _, p := range points {
		p.Value, read.path = through.Read(p.Value)
		read.room = append(read.room, p)
	}
	read.points = read.room
}

// Places is a set of positions among a record's attributes. All from the 64th on share a bit.
type Places uint64

// Everywhere has all positions.
const Everywhere = ^Places(0)

// Has reports whether position i may be in the set.
func (p Places) Has(i int) bool { return p>>min(i, 63)&1 != 0 }

// Changed returns what the latest event set, in a table that keeps the rest. It is Everywhere if attributes came or went.
func (t *Table) Changed(e *Event) (changed Places) {
	if e.Op != stream.Update || len(t.places) < len(e.Set) || len(e.Unset) > 0 {
		return Everywhere
	}
	for _, at := range t.places {
		changed |= 1 << min(at, 63)
	}
	return changed
}

// Name returns the spelled path at which a Direct update has touched selector i.
func (t *Table) Name(i int) string { return t.readings[i].route.Name }

// ReaderOf returns the one selector that reads an attribute, if that reads all of it. Otherwise it returns -1.
func (t *Table) ReaderOf(name string) int {
	if u := t.of(name); len(u.routes) == 1 && !u.tangles && u.routes[0].IsWhole() {
		return u.routes[0].selector
	}
	return -1
}

// readByLine plays an update on a copy of what the selectors need of a record.
func (t *Table) readByLine(r *Record, e *Event) error {
	t.forget()
	played := &Record{Key: r.Key, traits: r.traits}
	for _, attr := range r.attrs {
		if t.of(attr.Name).routes != nil {
			played.add(attr.Name, attr.Value)
		}
	}
	var lines Cutter
	lines.Start(e)
	for line := lines.Line(); line != nil; line = lines.Line() {
		t.Apply(played, line)
		for i, selector := range t.selectors {
			sets := func(f Field) bool { return selector.Affected(f.Name) }
			if !slices.ContainsFunc(line.Set, sets) && !slices.ContainsFunc(line.Unset, selector.Affected) {
				continue
			}
			v, path, err := t.locate(played, i)
			if err != nil {
				return err
			}
			read := &t.readings[i]
			read.points, read.path = append(read.points, Point{line.Time, v.Clone()}), path
		}
	}
	return nil
}

// Values returns what each selector reads in a record. The next call, or one of Steps, reuses the slice.
func (t *Table) Values(r *Record) []value.Value {
	for i := range t.values {
		t.values[i] = t.Value(r, i)
	}
	return t.values
}

// Latest is Values for the record of the latest event.
func (t *Table) Latest(r *Record) []value.Value {
	for i := range t.values {
		if points := t.readings[i].points; len(points) > 0 {
			t.values[i] = points[len(points)-1].Value
		} else {
			t.values[i] = t.Value(r, i)
		}
	}
	return t.values
}

// Steps goes through the lines that touch a selector, in the update e that Read has just read for r. It calls
// step with the time of each, and with what all the selectors then read. step may Apply the lines up to its own.
func (t *Table) Steps(r *Record, e *Event, step func(at stream.Time, values []value.Value) error) error {
	const never = stream.MaxTime + 1
	at := never
	for i := range t.readings {
		read := &t.readings[i]
		read.steps = 0
		if len(read.points) == 0 || read.points[0].Time > e.Time {
			t.values[i] = t.Value(r, i)
		}
		if len(read.points) > 0 {
			at = min(at, read.points[0].Time)
		}
	}
	for at != never {
		next := never
		for i := range t.readings {
			read := &t.readings[i]
			if read.steps < len(read.points) && read.points[read.steps].Time == at {
				t.values[i] = read.points[read.steps].Value
				read.steps++
			}
			if read.steps < len(read.points) {
				next = min(next, read.points[read.steps].Time)
			}
		}
		if err := step(at, t.values); err != nil {
			return err
		}
		at = next
	}
	return nil
}
