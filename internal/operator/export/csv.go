package export

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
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
	cells, from, to := make([]flow.Attr, len(names)), timeCell{zone: zone}, timeCell{zone: zone}
	if err := t.eachRow(ctx, columns, csvCell, func(start, end stream.Time, values []value.Value) error {
		cells[0].Value, cells[1].Value, cells[2].Value = values[0], from.of(start), to.of(end)
		for i, v := range values[1:] {
			cells[len(ownColumns)+i].Value = v
		}
		return printer.Values(cells)
	}); err != nil {
		return err
	}
	return printer.Close()
}

// eachRow visits each row's key, followed by its converted values. A null one is absent.
func (t *Table) eachRow(ctx context.Context, columns []*column, convert func(*column, value.Value) value.Value, visit func(from, to stream.Time, values []value.Value) error) error {
	codes, row := make([][]int32, 1+len(columns)), make([]value.Value, 1+len(columns))
	var values []value.Value
	keep := func(v value.Value) int32 {
		values = append(values, v)
		return int32(len(values) - 1)
	}
	return t.groups.each(ctx, func(g *group) error {
		values = values[:0]
		codes[0] = g.expand(g.keys, codes[0], keep)
		for i, c := range columns {
			codes[1+i] = g.expand(g.column(c.number), codes[1+i], func(v value.Value) int32 { return keep(convert(c, v)) })
		}
		for n := range g.slots {
			clear(row)
			for i := range row {
				if code := codes[i][n]; code != noValue {
					row[i] = values[code]
				}
			}
			if err := visit(g.from[n], g.to[n], row); err != nil {
				return err
			}
		}
		return nil
	})
}

func csvCell(c *column, v value.Value) value.Value {
	switch {
	case c.columnType() != jsonType || v.Kind() < value.String:
		return v
	case v.Kind() == value.String:
		return value.FromText(string(jsonText(v.JSON()))) // it keeps its quotes, so that "7" differs from 7
	}
	return value.Of(jsonText(v.JSON()))
}

// A timeCell formats a time once for all the rows in succession that have it.
type timeCell struct {
	zone *time.Location
	time stream.Time
	cell value.Value
}

func (c *timeCell) of(t stream.Time) value.Value {
	if t == lasting {
		return value.Value{}
	}
	if t != c.time || c.cell.Kind() == value.Absent {
		c.time, c.cell = t, value.FromText(clock.Format(t, c.zone))
	}
	return c.cell
}
