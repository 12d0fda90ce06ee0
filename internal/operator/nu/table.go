package nu

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/asyncwriter"
	"github.com/deltapipe/deltapipe/internal/base/atomicfile"
	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// A table lays rows out in columns. When the columns are not given and the
// format has a header, it holds the rows until it knows them all.
type table struct {
	options Options
	columns []column // nil for every top-level field
	// firstField is the place among a row's cells at which those fields start.
	firstField int
	// ownColumns are those of time and key for which the records have fields, as changes do.
	ownColumns []string
	pivot      *pivot
	out        io.Writer
	isLive     bool
	layout     tabular.Options
	draft      *atomicfile.Draft // takes the place of out, for Output
	background *asyncwriter.Writer
	zone       *time.Location
	printer    *tabular.Printer

	held     *flow.Tape
	builder  flow.Builder
	headings map[string]int // of the held rows; at the end, each has its place

	// stampCell is the cell for stampTime, and stamp its text.
	stampCell value.Value
	stamp     []byte
	stampTime stream.Time
	cells     []flow.Attr
}

// firstColumns start a table of all fields.
var firstColumns = []string{"time", "key"}

var opCells = [...]value.Value{stream.Create: value.FromText("create"), stream.Update: value.FromText("update"), stream.Delete: value.FromText("delete")}

func (t *table) begin(e *stream.Event) (err error) {
	if t.zone, err = t.options.Zone(e); err != nil {
		return err
	}
	t.isLive = e.Live()
	waits := t.options.Last || t.options.Order != nil || t.options.Pivot != "" || t.options.Output != "" // these print nothing before the end
	t.layout = tabular.Options{Format: t.options.Format, NoHeader: t.options.NoHeader, Raw: t.options.Raw, Null: t.options.Null, Live: t.isLive && !waits}
	switch unknown := t.columns == nil && t.layout.Live; {
	case unknown && t.layout.Format == "":
		t.layout.Format = "jsonl"
	case unknown && tabular.HasHeader(t.layout.Format):
		return fault.Usage("a live stream's columns cannot be known in advance; name them, or use --format jsonl")
	case t.layout.Format == "" && t.options.Terminal:
		t.layout.Format = "table"
	}
	for _, c := range t.columns {
		t.cells = append(t.cells, flow.Attr{Name: c.text})
	}
	return t.start()
}

// start makes ready for the first row.
func (t *table) start() error {
	out := t.out
	if t.options.Output != "" {
		t.draft = &atomicfile.Draft{}
		out = t.draft
	}
	if !t.isLive { // of millions of rows, the writing takes a third of the time
		t.background = asyncwriter.NewWriter(out)
		out = t.background
	}
	t.printer = tabular.NewPrinter(t.layout, out)
	switch {
	case t.options.Pivot != "":
		t.pivot = newPivot(t.options.Pivot, t.options.Columns)
		return nil
	case !tabular.HasHeader(t.layout.Format):
		return nil
	case t.columns == nil:
		t.held, t.headings = &flow.Tape{}, map[string]int{}
		return nil
	}
	if err := t.printer.Header(t.options.Columns); err != nil || !t.layout.Live {
		return err
	}
	return t.printer.Flush()
}

func (t *table) timeCell(at stream.Time) value.Value {
	if t.stamp == nil || at != t.stampTime {
		t.stampTime = at
		if t.options.Epoch {
			t.stamp = at.AppendSeconds(t.stamp[:0])
		} else {
			t.stamp = jsontext.AppendString(t.stamp[:0], clock.Format(at, t.zone))
		}
		t.stampCell = value.Of(t.stamp)
	}
	return t.stampCell
}

func (t *table) row(at stream.Time, op stream.Op, key string, cells []flow.Attr) error {
	if t.layout.Format == tabular.Prometheus {
		return t.samples(key, cells)
	}
	if t.columns == nil {
		return t.fields(at, key, cells[t.firstField:])
	}
	for i := range t.columns {
		switch c := &t.columns[i]; {
		case c.standIn(cells).Kind() != value.Absent:
			t.cells[i].Value = t.ownCell(c.text, c.standIn(cells))
		case c.kind == timeColumn:
			t.cells[i].Value = t.timeCell(at)
		case c.kind == opColumn:
			t.cells[i].Value = opCells[op]
		default:
			t.cells[i].Value = cells[c.cell].Value
		}
	}
	if t.pivot != nil {
		return t.pivot.add(t.cells)
	}
	return t.printer.Values(t.cells)
}

// samples leaves out the time, since Prometheus dates a sample itself, and the key, which is always a label.
func (t *table) samples(key string, cells []flow.Attr) error {
	t.cells = t.cells[:0]
	for _, c := range t.columns {
		if c.kind == pathColumn && c.selector.Text != "@key" {
			t.cells = append(t.cells, flow.Attr{Name: c.text, Value: cells[c.cell].Value})
		} else if c.text == "key" {
			t.cells = append(t.cells, flow.Attr{Name: c.text, Value: c.standIn(cells)})
		}
	}
	for _, field := range cells[t.firstField:] {
		if field.Name != "time" || !slices.Contains(t.ownColumns, "time") {
			t.cells = append(t.cells, flow.Attr{Name: heading(field.Name), Value: field.Value})
		}
	}
	return t.printer.Record(key, t.cells)
}

// ownCell spells a record's own time as the stream's would be.
func (t *table) ownCell(name string, v value.Value) value.Value {
	if name != "time" || v.Same(t.stampCell) {
		return v
	}
	if at, err := time.Parse(time.RFC3339, string(value.Text(v.JSON()))); err == nil {
		return t.timeCell(stream.TimeOf(at)).Clone()
	}
	return v
}

func (t *table) fields(at stream.Time, key string, fields []flow.Attr) error {
	t.cells = append(t.cells[:0], flow.Attr{Name: "time", Value: t.timeCell(at)}, flow.Attr{Name: "key", Value: value.FromText(key)})
	for _, field := range fields {
		if place := slices.Index(firstColumns, field.Name); place >= 0 && slices.Contains(t.ownColumns, field.Name) {
			t.cells[place].Value = t.ownCell(field.Name, field.Value)
		} else {
			t.cells = append(t.cells, flow.Attr{Name: heading(field.Name), Value: field.Value})
		}
	}
	named := t.cells[len(firstColumns):]
	if t.held == nil {
		slices.SortFunc(named, func(a, b flow.Attr) int { return strings.Compare(a.Name, b.Name) })
		return t.printer.Values(t.cells)
	}
	for _, cell := range named {
		t.headings[cell.Name] = 0
	}
	if len(t.headings) > rows.MostFields {
		return fmt.Errorf("%s takes the table beyond %d columns; name the columns, or use --format jsonl", key, rows.MostFields)
	}
	return t.held.Take(t.builder.Whole(at, stream.Create, 0, "", t.cells))
}

func (t *table) end() error {
	if t.held != nil {
		if err := t.replay(); err != nil {
			return err
		}
	}
	if t.pivot != nil {
		if err := t.pivot.print(t.printer); err != nil {
			return err
		}
	}
	if err := t.printer.Close(); err != nil {
		return err
	}
	return t.finishWriting()
}

// save replaces the file, if there is one, with a table that has ended.
func (t *table) save() error {
	if t.draft == nil {
		return nil
	}
	defer t.draft.Close()
	return t.draft.Save(t.options.Output)
}

// finishWriting waits until the rows that can be written so far are. No more may follow.
func (t *table) finishWriting() error {
	printer := t.printer
	if printer == nil {
		return nil
	}
	t.printer = nil
	err := printer.Flush()
	if t.background != nil {
		err = cmp.Or(t.background.Close(), err)
	}
	return err
}

func (t *table) replay() error {
	defer t.held.Close()
	header := slices.Concat(firstColumns, slices.Sorted(maps.Keys(t.headings)))
	if err := t.printer.Header(header); err != nil {
		return err
	}
	for i, name := range header {
		t.headings[name] = i
	}
	cells := make([]flow.Attr, len(header))
	return t.held.Play().Copy(flow.SinkFunc(func(row *flow.Event) error {
		clear(cells)
		for i := range row.Set {
			cells[t.headings[row.Set[i].Name]].Value = row.Set[i].Last()
		}
		return t.printer.Values(cells)
	}))
}
