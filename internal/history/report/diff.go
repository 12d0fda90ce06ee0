// Package report describes a database to people: what it holds, and what changed.
package report

import (
	"io"
	"slices"
	"strings"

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
}

var diffColumns = []string{"change", "key", "path", "old", "new"}

// NewDiff starts the table.
func NewDiff(layout tabular.Options, out io.Writer) (*Diff, error) {
	d := &Diff{tabular.NewPrinter(layout, out), layout.Format == "jsonl"}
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
		if err := d.compare(key, nil, old, current); err != nil {
			return err
		}
	}
	return nil
}

func (d *Diff) compare(key string, path stream.Path, old, current []byte) error {
	if value.Equal(old, current) {
		return nil
	}
	if kind := value.KindOf(old); kind < value.Array || kind != value.KindOf(current) {
		return d.row(key, path, old, current)
	}
	pairs := map[stream.Step][2][]byte{}
	var steps []stream.Step
	for side, v := range [][]byte{old, current} {
		for _, member := range value.Members(v) {
			pair, known := pairs[member.Step]
			if pair[side] = member.Value; !known {
				steps = append(steps, member.Step)
			}
			pairs[member.Step] = pair
		}
	}
	slices.SortStableFunc(steps, func(a, b stream.Step) int { return strings.Compare(a.Field, b.Field) })
	for _, step := range steps {
		if err := d.compare(key, path.Child(step), pairs[step][0], pairs[step][1]); err != nil {
			return err
		}
	}
	return nil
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
	return d.Row(cells)
}

func (d *Diff) shown(v []byte) []byte {
	if v = value.Canonical(v); value.KindOf(v) == value.String && !d.typed {
		return jsontext.Quote(`"` + string(jsontext.Unquote(v)) + `"`)
	}
	return v
}
