package report

import (
	"cmp"
	"io"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Table has a row for each class, for the --format of stat, fresh and check.
type Table struct {
	// Subject starts the names of its metrics.
	Subject string
	Columns []Column
	Rows    [][]value.Value
}

// A Column of a Table. In Prometheus a label that changes starts a new series, so its kind says what to do instead.
type Column struct {
	Name string
	// IsTime makes it a sample in Unix seconds there, and IsProse leaves it out.
	IsTime, IsProse bool
}

// Text returns a cell, which is absent for empty text.
func Text(text string) value.Value {
	if text == "" {
		return value.Value{}
	}
	return value.FromText(text)
}

// Print writes the table in a layout.
func (t Table) Print(layout tabular.Options, out io.Writer) error {
	layout.Subject = t.Subject
	printer := tabular.NewPrinter(layout, out)
	var names []string
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	err := printer.Header(names)
	for _, row := range t.Rows {
		cells := make([]flow.Attr, len(row))
		for i, column := range t.Columns {
			cells[i] = flow.Attr{Name: column.Name, Value: row[i]}
			if layout.Format == tabular.Prometheus {
				cells[i] = column.forPrometheus(cells[i])
			}
		}
		err = cmp.Or(err, printer.Values(cells))
	}
	return cmp.Or(err, printer.Close())
}

func (c Column) forPrometheus(cell flow.Attr) flow.Attr {
	if c.IsProse || cell.Value.Kind() == value.Absent {
		return flow.Attr{}
	}
	if at, err := time.Parse(time.RFC3339, string(value.Text(cell.Value.JSON()))); c.IsTime && err == nil {
		return flow.Attr{Name: c.Name + "_timestamp_seconds", Value: value.Of(stream.TimeOf(at).AppendSeconds(nil))}
	}
	return cell
}
