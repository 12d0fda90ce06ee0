package nu

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
)

// A pivot gathers the rows that have the same labels into one, with a column for each value of --pivot.
type pivot struct {
	name     string
	labels   []string // the names of the columns that tell the rows apart
	headings map[string]value.Value
	rows     []*wideRow
	byLabels map[string]*wideRow
	text     []byte
}

type wideRow struct {
	labels []flow.Attr
	cells  map[string]value.Value // by heading
}

func newPivot(name string, columns []string) *pivot {
	return &pivot{name: name, labels: columns[:len(columns)-1], headings: map[string]value.Value{}, byLabels: map[string]*wideRow{}}
}

// add takes the labels, the cell and the heading of a row.
func (p *pivot) add(cells []flow.Attr) error {
	labels, cell, heading := cells[:len(p.labels)], cells[len(p.labels)].Value, cells[len(p.labels)+1].Value
	p.text = p.text[:0]
	for _, label := range labels {
		p.text = label.Value.AppendKey(p.text)
		p.text = binary.LittleEndian.AppendUint32(p.text, uint32(len(p.text)))
	}
	r := p.byLabels[string(p.text)]
	if r == nil {
		r = &wideRow{rows.Clone(labels), map[string]value.Value{}}
		p.rows, p.byLabels[string(p.text)] = append(p.rows, r), r
	}
	name := string(heading.AppendKey(p.text[:0]))
	if earlier, isTaken := r.cells[name]; isTaken && !earlier.Same(cell) {
		return fmt.Errorf("two rows belong in one cell of the column %s, with %s and %s; add --last or a column such as time, or sum them up with psi --by", name, earlier, cell)
	}
	r.cells[name] = cell.Clone()
	if _, isKnown := p.headings[name]; !isKnown {
		p.headings[name] = heading.Clone()
	}
	if len(p.headings) > rows.MostFields {
		return fmt.Errorf("%s has over %d values, which is too many columns; select some with sigma", p.name, rows.MostFields)
	}
	return nil
}

// print puts the columns in the order of their values.
func (p *pivot) print(printer *tabular.Printer) error {
	names := slices.SortedFunc(maps.Keys(p.headings), func(a, b string) int { return p.headings[a].Compare(p.headings[b]) })
	header := slices.Clone(p.labels)
	for _, name := range names {
		if name == "" || slices.Contains(p.labels, name) {
			name = p.name + "=" + name
		}
		header = append(header, name)
	}
	if err := printer.Header(header); err != nil {
		return err
	}
	var cells []flow.Attr
	for _, r := range p.rows {
		cells = append(cells[:0], r.labels...)
		for _, name := range names {
			cells = append(cells, flow.Attr{Name: header[len(cells)], Value: r.cells[name]})
		}
		if err := printer.Values(cells); err != nil {
			return err
		}
	}
	return nil
}
