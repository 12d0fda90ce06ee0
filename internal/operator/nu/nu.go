// Package nu turns a stream into a table.
package nu

import (
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/atomicfile"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// An Operator is a flow.Sink that prints a table.
type Operator struct {
	options Options
	warn    fault.Warn

	tracker *rows.Tracker[struct{}]
	// sortBy is the number of --sort's selector in the tracker's table.
	sortBy    int
	shadows   []shadow
	deletions bool // @op was asked for

	instants         flow.Instants
	spanned, sawSpan bool
	spanStart        stream.Time
	// outage takes lines only for Prometheus, where a sample says that a value holds now.
	outage outage

	sieve *sieve
	order *order
	table *table
}

// A shadow is a field that the column time or key hides.
type shadow struct {
	name     string
	selector int // in the tracker's table
	isSeen   bool
}

type row = rows.Row[struct{}]

// New returns the operator, which writes the table to out.
func New(options Options, out io.Writer, warn fault.Warn) (*Operator, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.Output != "" {
		if err := atomicfile.Check(options.Output); err != nil {
			return nil, err
		}
	}
	options.Last = options.Last || options.Format == tabular.Prometheus
	o := &Operator{options: options, warn: warn, table: &table{options: options, out: out}}
	return o, o.layOut()
}

// layOut decides what is read of each record.
func (o *Operator) layOut() error {
	options := o.options
	read := rows.Columns{Fields: len(options.Columns) == 0, CellsOnly: !options.ranks()}
	parse := func(text string) (column, error) {
		c, err := parseColumn(text)
		if c.selector != nil {
			c.cell, read.Paths = len(read.Paths), append(read.Paths, c.selector)
		}
		if field := c.shadowed(); field != nil && slices.Contains(o.table.ownColumns, text) {
			c.hasField, c.field, read.Paths = true, len(read.Paths), append(read.Paths, field)
		}
		return c, err
	}
	texts := options.Columns
	if options.Pivot != "" {
		texts = append(slices.Clip(texts), options.Pivot)
	}
	o.table.columns, o.shadows = nil, nil
	for _, text := range texts {
		c, err := parse(text)
		if err != nil {
			return err
		}
		o.table.columns, o.deletions = append(o.table.columns, c), o.deletions || c.kind == opColumn
	}
	var err error
	if o.order, err = newOrder(options, o.table, parse); err != nil {
		return err
	}
	o.table.firstField, o.sortBy = len(read.Paths), len(read.Paths)
	if options.Sort != "" {
		c, err := parseColumn(options.Sort)
		if err != nil {
			return err
		}
		if c.selector == nil {
			return fault.Usage("the rows of a ranking share their %s; sort by a path", options.Sort)
		}
		read.Hidden = append(read.Hidden, c.selector)
	}
	for _, c := range o.table.columns {
		if field := c.shadowed(); field != nil && !c.hasField {
			o.shadows = append(o.shadows, shadow{name: c.text, selector: len(read.Paths) + len(read.Hidden)})
			read.Hidden = append(read.Hidden, field)
		}
	}
	o.tracker = rows.NewTracker[struct{}](read)
	o.sieve = newSieve(options, o.order, o.tracker)
	return nil
}

// Horizon lets the records come in any order if only their last state is printed.
func (o *Operator) Horizon() flow.Horizon {
	if !o.options.Last {
		return nil
	}
	return flow.Endless
}

// IgnoresOrder is true unless each delta is printed, since the rows of an instant are sorted by key.
func (o *Operator) IgnoresOrder() bool { return !o.options.All }

// Take implements flow.Sink.
func (o *Operator) Take(e *flow.Event) error {
	if err := o.instants.Next(e, o.finishInstant); err != nil {
		return err
	}
	if e.Op == stream.Begin {
		o.table.ownColumns = operator.ListOf(e.Line(), operator.ColumnsField)
		if err := o.layOut(); err != nil {
			return err
		}
	}
	if e.Op == stream.Begin || e.Op == stream.Tick {
		if err := o.tracker.Table.Watch().Check(e.Line(), o.warn); err != nil {
			return err
		}
	}
	if o.options.Format == tabular.Prometheus && !e.Op.HasKey() {
		if err := o.outage.take(e.Line()); err != nil {
			return err
		}
	}
	switch e.Op {
	case stream.Begin:
		if operator.IsFolded(e.Line()) {
			o.tracker.Order = rows.ByValue
		}
		return o.table.begin(e.Line())
	case stream.Span:
		o.spanned, o.sawSpan, o.spanStart = true, true, e.Time
		return nil
	case stream.Tick:
		return o.tick(e)
	case stream.End:
		return o.end(e.Time)
	}
	if err := o.apply(e); err != nil || !o.options.All {
		return err
	}
	return o.tracker.Settle(false, o.print)
}

func (o *Operator) tick(e *flow.Event) error {
	if !o.table.isLive || !o.options.Last || o.options.Output == "" {
		return o.table.printer.Flush()
	}
	if err := o.finishTable(e.Time); err != nil {
		return err
	}
	if err := o.table.save(); err != nil {
		return err
	}
	o.order.start()
	return o.table.start()
}

func (o *Operator) apply(e *flow.Event) error {
	isDropped, err := o.sieve.drops(e)
	switch {
	case isDropped || err != nil:
	case o.options.ranks():
		_, err = o.tracker.Table.Take(e)
	default:
		err = o.tracker.Take(e)
	}
	for i := range o.shadows {
		if points := o.tracker.Table.Points(o.shadows[i].selector); len(points) > 0 && points[0].Value.Kind() != value.Absent {
			o.shadows[i].isSeen = true
		}
	}
	return err
}

func (o *Operator) finishInstant() error {
	spanned := o.spanned && !o.options.All && !o.options.Last
	o.spanned = false
	if spanned && o.options.ranks() {
		return o.printRanking(o.instants.Time)
	}
	return o.tracker.Settle(spanned, o.print)
}

func (o *Operator) print(r *row, op stream.Op) error {
	switch {
	case op == stream.Delete && !o.deletions:
		return nil
	case op == rows.Unchanged:
		op = stream.Update
	}
	return o.order.row(o.instants.Time, op, r.Key, r.Cells)
}

// finishTable prints the rows that have waited for the end.
func (o *Operator) finishTable(at stream.Time) error {
	if o.options.Last || o.options.ranks() && !o.sawSpan {
		if o.sawSpan { // a span's results are stamped with its start
			at = o.spanStart
		}
		if err := o.printRanking(at); err != nil {
			return err
		}
	}
	if err := o.order.end(); err != nil {
		return err
	}
	return o.table.end()
}

func (o *Operator) end(at stream.Time) error {
	if err := o.finishTable(at); err != nil {
		return err
	}
	if err := o.tracker.Table.Watch().Check(&stream.Event{Time: at, Op: stream.End}, o.warn); err != nil {
		return err
	}
	if err := o.table.save(); err != nil {
		return err
	}
	o.outage.report(o.warn)
	for _, field := range o.shadows {
		if field.isSeen {
			o.warn.About(fault.Notice, field.name, `the column %s is the stream's @%[1]s; write ["%[1]s"] for the field of that name`, field.name)
		}
	}
	return nil
}
