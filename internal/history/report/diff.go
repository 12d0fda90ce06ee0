// Package report describes a database to people: what it holds, and what changed.
package report

import (
	"bytes"
	"io"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Diff prints a row for each record that came or went, and for each path that changed.
type Diff struct {
	*tabular.Printer
	typed bool // the format tells 42 from "42" by itself
	print func(cells []stream.Attr) error
}

var diffColumns = []string{"change", "key", "path", "old", "new"}

// NewDiff starts the table.
func NewDiff(layout tabular.Options, out io.Writer) (*Diff, error) {
	d := &Diff{Printer: tabular.NewPrinter(layout, out), typed: layout.Format == "jsonl"}
	d.print = d.Row
	return d, d.Header(diffColumns)
}

// Class prints how one of a view's classes differs at two times, which may be in either order.
// If chosen has any keys, it reads only those, and sets each that is live at either time to true.
func (d *Diff) Class(view *db.View, class string, from, to stream.Time, chosen map[string]bool) error {
	c, err := changesBetween(view, class, min(from, to), max(from, to), slices.Collect(maps.Keys(chosen)))
	if err != nil {
		return err
	}
	for key, found := range chosen {
		chosen[key] = found || c.earlier.Has(key) || c.later.Has(key)
	}
	for _, key := range c.keys() {
		old, err := c.earlier.Value(key)
		if err != nil {
			return err
		}
		current, err := c.later.Value(key)
		if err != nil {
			return err
		}
		if from > to {
			old, current = current, old
		}
		if err := d.Record(key, old, current); err != nil {
			return err
		}
	}
	return nil
}

// Record prints the differences between two values of a record, either of which may be absent.
func (d *Diff) Record(key string, old, current []byte) error {
	if bytes.Equal(old, current) {
		return nil
	}
	return d.compare(key, nil, &reading{value.Canonical(old)}, &reading{value.Canonical(current)})
}

// Rewritten prints that a record keeps its value, but is stored in another form.
func (d *Diff) Rewritten(key string) error { return d.cells("rewritten", key, nil, nil, nil) }

// A reading is what is left of a canonical value. Two are read side by side and
// only once, so that neither their length nor their depth costs more than their text.
type reading struct{ rest []byte }

// take returns the value or the name that comes next, or nil if the value is absent.
func (r *reading) take() (taken []byte) {
	if len(r.rest) > 0 {
		end := jsontext.Skip(r.rest, 0)
		taken, r.rest = r.rest[:end], r.rest[end:]
	}
	return taken
}

func (r *reading) skip(c byte) {
	if r.rest[0] == c {
		r.rest = r.rest[1:]
	}
}

// nextStep returns the step to a container's next member, without moving past its name.
func (r *reading) nextStep(kind value.Kind, position int) (step stream.Step, more bool) {
	switch r.skip(','); {
	case r.rest[0] == ']' || r.rest[0] == '}':
		return step, false
	case kind == value.Array:
		return stream.Step{Position: position}, true
	}
	return stream.Step{Field: string(jsontext.Unquote(r.rest[:jsontext.Skip(r.rest, 0)]))}, true
}

// member moves on to the value of the next member if it is due. Otherwise it returns an absent value.
func (r *reading) member(kind value.Kind, due bool) *reading {
	if !due {
		return &reading{}
	}
	if kind == value.Object {
		r.take()
		r.skip(':')
	}
	return r
}

// compare moves past one value of each reading, and prints where they differ.
func (d *Diff) compare(key string, path stream.Path, old, current *reading) error {
	kind := value.KindOf(old.rest)
	if kind < value.Array || kind != value.KindOf(current.rest) {
		if was, now := old.take(), current.take(); !bytes.Equal(was, now) {
			return d.row(key, path, was, now)
		}
		return nil
	}
	old.rest, current.rest, path = old.rest[1:], current.rest[1:], append(path, stream.Step{})
	for position := 1; ; position++ {
		step, inOld := old.nextStep(kind, position)
		other, inCurrent := current.nextStep(kind, position)
		switch {
		case !inOld && !inCurrent:
			old.rest, current.rest = old.rest[1:], current.rest[1:]
			return nil
		case !inOld || inCurrent && other.Field < step.Field:
			step, inOld = other, false
		case other != step:
			inCurrent = false
		}
		path[len(path)-1] = step
		if err := d.compare(key, path, old.member(kind, inOld), current.member(kind, inCurrent)); err != nil {
			return err
		}
	}
}

func (d *Diff) row(key string, path stream.Path, old, current []byte) error {
	change := "changed"
	if len(path) == 0 && old == nil {
		change = "added"
	} else if len(path) == 0 && current == nil {
		change = "removed"
	}
	return d.cells(change, key, path, old, current)
}

func (d *Diff) cells(change, key string, path stream.Path, old, current []byte) error {
	values := [][]byte{jsontext.Quote(change), jsontext.Quote(key), nil, d.shown(old), d.shown(current)}
	if len(path) > 0 {
		values[2] = jsontext.Quote(path.String())
	}
	cells := make([]stream.Attr, len(values))
	for i, v := range values {
		cells[i] = stream.Attr{Name: diffColumns[i], Value: v}
	}
	return d.print(cells)
}

func (d *Diff) shown(v []byte) []byte {
	if value.KindOf(v) == value.String && !d.typed {
		return slices.Concat([]byte(`"\"`), v[1:len(v)-1], []byte(`\""`))
	}
	return v
}
