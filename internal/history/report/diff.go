// Package report describes a database to people: what it holds, and what changed.
package report

import (
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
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

// Class prints the differences between two states of one class.
func (d *Diff) Class(before, after *ledger.Class) error {
	keys := slices.Concat(before.Keys(), after.Keys())
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		old, err := before.Value(key)
		if err != nil {
			return err
		}
		current, err := after.Value(key)
		if err != nil {
			return err
		}
		if err := d.compare(key, nil, value.RecordTree(old), value.RecordTree(current)); err != nil {
			return err
		}
	}
	return nil
}

func (d *Diff) compare(key string, path stream.Path, old, current value.Tree) error {
	if old.SameText(current) {
		return nil
	}
	if kind := old.Kind(); kind < value.Array || kind != current.Kind() {
		if was, now := old.JSON(), current.JSON(); !value.Equal(was, now) {
			return d.row(key, path, was, now)
		}
		return nil
	}
	pairs := fieldPairs
	if old.Kind() == value.Array {
		pairs = elementPairs
	}
	for step, pair := range pairs(old, current) {
		if err := d.compare(key, append(path, step), pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// fieldPairs yields what two objects have under each name, in the order of the names.
func fieldPairs(old, current value.Tree) iter.Seq2[stream.Step, [2]value.Tree] {
	pairs := map[string][2]value.Tree{}
	for side, object := range []value.Tree{old, current} {
		for step, field := range object.Members() {
			pair := pairs[step.Field]
			pair[side] = field
			pairs[step.Field] = pair
		}
	}
	return func(yield func(stream.Step, [2]value.Tree) bool) {
		for _, name := range slices.Sorted(maps.Keys(pairs)) {
			if !yield(stream.Step{Field: name}, pairs[name]) {
				return
			}
		}
	}
}

// elementPairs yields what two arrays have at each position, without making lists of them.
func elementPairs(old, current value.Tree) iter.Seq2[stream.Step, [2]value.Tree] {
	return func(yield func(stream.Step, [2]value.Tree) bool) {
		next, stop := iter.Pull2(current.Members())
		defer stop()
		for step, was := range old.Members() {
			if _, now, _ := next(); !yield(step, [2]value.Tree{was, now}) {
				return
			}
		}
		for step, now, more := next(); more; step, now, more = next() {
			if !yield(step, [2]value.Tree{1: now}) {
				return
			}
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
	if v = value.Canonical(v); value.KindOf(v) == value.String && !d.typed {
		return jsontext.Quote(`"` + string(jsontext.Unquote(v)) + `"`)
	}
	return v
}
