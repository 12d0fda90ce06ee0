package export

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// WriteCSV writes the table with its times in zone. Unless raw is set, it marks text that a spreadsheet would run.
func (t *Table) WriteCSV(ctx context.Context, out io.Writer, zone *time.Location, raw bool) error {
	columns, names := t.columns(), slices.Clone(ownColumns)
	for _, c := range columns {
		names = append(names, c.name)
	}
	printer := tabular.NewPrinter(tabular.Options{Format: "csv", Raw: raw}, out)
	if err := printer.Header(names); err != nil {
		return err
	}
	cells := make([]stream.Attr, len(names))
	err := eachRow(ctx, t.versions, columns, csvCell, func(r *row[[]byte]) error {
		clear(cells)
		cells[0].Value, cells[1].Value = jsontext.Quote(r.key), jsontext.Quote(clock.Format(r.from, zone))
		if r.to != lasting {
			cells[2].Value = jsontext.Quote(clock.Format(r.to, zone))
		}
		for _, c := range r.cells {
			cells[len(ownColumns)+c.column].Value = c.value
		}
		return printer.Row(cells)
	})
	if err != nil {
		return err
	}
	return printer.Close()
}

func csvCell(c column, v []byte) []byte {
	switch {
	case c.columnType() != jsonType:
		return bytes.Clone(v)
	case value.KindOf(v) == value.String:
		return jsontext.Quote(string(jsonText(v))) // it keeps its quotes, so that "7" differs from 7
	}
	return jsonText(v)
}
