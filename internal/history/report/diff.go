// Package report describes a database to people: what it holds, and what changed.
package report

import (
	"io"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Diff prints a row for each record that came or went, and for each path that changed.
type Diff struct {
	*tabular.Printer
	typed bool // the format tells 42 from "42" by itself
}

var diffColumns = []string{"change", "key", "path", "old", "new"}

// NewDiff starts the table.
func NewDiff(layout tabular.Options, out io.Writer) (*Diff, error) {
	d := &Diff{Printer: tabular.NewPrinter(layout, out), typed: tabular.IsJSON(layout.Format)}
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
	return d.print(c, from > to)
}

// Between prints how the last state of a class differs in two views, of which the first may lack it.
func (d *Diff) Between(before, after *db.View, class string) (err error) {
	var c changes
	if before.Class(class) == nil {
		c.earlier, err = ledger.NewClass(class, &ledger.Meta{}, nil)
	} else {
		c.earlier, err = before.ValuesAt(class, stream.MaxTime, &db.Scan{})
	}
	if err != nil {
		return err
	}
	if c.later, err = after.ValuesAt(class, stream.MaxTime, &db.Scan{}); err != nil {
		return err
	}
	return d.print(c, false)
}

func (d *Diff) print(c changes, isBackward bool) error {
	for _, key := range c.keys() {
		old, err := c.earlier.Value(key)
		if err != nil {
			return err
		}
		current, err := c.later.Value(key)
		if err != nil {
			return err
		}
		if isBackward {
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
	return value.Differences(old, current, func(path stream.Path, old, current []byte) error { return d.row(key, path, old, current) })
}

// Rewritten prints that a record keeps its value, but is stored in another form.
func (d *Diff) Rewritten(key string) error { return d.cells("rewritten", key, nil, nil, nil) }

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
	return d.Row(cells)
}

func (d *Diff) shown(v []byte) []byte {
	if value.KindOf(v) == value.String && !d.typed {
		return slices.Concat([]byte(`"\"`), v[1:len(v)-1], []byte(`\""`))
	}
	return v
}
