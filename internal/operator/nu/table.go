package nu

import (
	"io"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A table lays rows out in columns. When the columns are not given and the
// format has a header, it spools the rows until it knows them all.
type table struct {
	options Options
	columns []column
	out     io.Writer
	zone    *time.Location
	printer *tabular.Printer

	spool    *spool.Spool
	headings []string // of the spooled rows, sorted

	stamp     []byte // the cell for stampTime
	stampTime stream.Time
	cells     []stream.Attr
}

func newTable(options Options, columns []column, out io.Writer) *table {
	return &table{options: options, columns: columns, out: out}
}

func (t *table) begin(e *stream.Event) (err error) {
	if t.zone, err = t.options.Zone(e); err != nil {
		return err
	}
	live := e.Live() && !t.options.Last && t.options.Order == nil // these print nothing before the end
	layout := tabular.Options{Format: t.options.Format, NoHeader: t.options.NoHeader, Raw: t.options.Raw, Null: t.options.Null, Live: live}
	switch unknown := t.columns == nil && live; {
	case unknown && layout.Format != "" && layout.Format != "jsonl":
		return fault.Usage("a live stream's columns cannot be known in advance; name them, or use --format jsonl")
	case unknown:
		layout.Format = "jsonl"
	case layout.Format == "" && t.options.Terminal:
		layout.Format = "table"
	}
	t.printer = tabular.NewPrinter(layout, t.out)
	if t.columns == nil {
		if layout.Format != "jsonl" {
			t.spool = &spool.Spool{}
		}
		return nil
	}
	if err := t.printer.Header(t.options.Columns); err != nil || !live {
		return err
	}
	return t.printer.Flush()
}

func (t *table) timeCell(at stream.Time) []byte {
	if t.stamp == nil || at != t.stampTime {
		if t.stampTime = at; t.options.Epoch {
			t.stamp = at.AppendSeconds(t.stamp[:0])
		} else {
			t.stamp = jsontext.AppendString(t.stamp[:0], clock.Format(at, t.zone))
		}
	}
	return t.stamp
}

func (t *table) row(at stream.Time, op stream.Op, key string, values []stream.Attr) error {
	t.cells = t.cells[:0]
	if t.columns == nil {
		t.cells = append(t.cells, stream.Attr{Name: "time", Value: t.timeCell(at)}, stream.Attr{Name: "key", Value: jsontext.Quote(key)})
		t.cells = append(t.cells, values...)
	}
	for i, c := range t.columns {
		cell := stream.Attr{Name: c.text, Value: values[i].Value}
		switch c.kind {
		case timeColumn:
			cell.Value = t.timeCell(at)
		case opColumn:
			cell.Value = jsontext.Quote(op.String())
		}
		t.cells = append(t.cells, cell)
	}
	if t.spool == nil {
		return t.printer.Row(t.cells)
	}
	t.noteHeadings(values)
	_, err := t.spool.Write(tabular.AppendObject(nil, t.cells))
	return err
}

// noteHeadings merges in the names of a row's values, which are sorted too.
func (t *table) noteHeadings(values []stream.Attr) {
	known, i := t.headings, 0
	for n, cell := range values {
		for i < len(known) && known[i] < cell.Name {
			i++
		}
		if i == len(known) || known[i] != cell.Name {
			t.headings = append(slices.Grow(t.headings, len(values)-n), cell.Name)
		}
	}
	if len(t.headings) > len(known) {
		t.headings = mergeTail(t.headings, len(known))
	}
}

// mergeTail sorts a list whose first n names are sorted, and the rest too.
func mergeTail(names []string, n int) []string {
	if n == 0 {
		return names
	}
	tail := slices.Clone(names[n:])
	for to := len(names) - 1; len(tail) > 0; to-- {
		if last := tail[len(tail)-1]; n > 0 && names[n-1] > last {
			names[to], n = names[n-1], n-1
		} else {
			names[to], tail = last, tail[:len(tail)-1]
		}
	}
	return names
}

func (t *table) end() error {
	if t.spool != nil {
		if err := t.replay(); err != nil {
			return err
		}
	}
	return t.printer.Close()
}

func (t *table) replay() error {
	defer t.spool.Close()
	header := slices.Insert(t.headings, 0, "time", "key")
	t.headings, t.cells = nil, nil
	if err := t.printer.Header(header); err != nil {
		return err
	}
	cells := make([]stream.Attr, len(header))
	for line, err := range t.spool.Lines() {
		if err != nil {
			return err
		}
		clear(cells)
		i := 0
		for step, v := range value.Children(line) { // in the header's order
			i += slices.Index(header[i:], step.Field)
			cells[i].Value = v
		}
		if err := t.printer.Row(cells); err != nil {
			return err
		}
	}
	return nil
}
