// Package nu turns a stream into a table.
package nu

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are nu's arguments and flags.
type Options struct {
	Columns []string
	// Format is one of package tabular's. Empty means table on a terminal, and otherwise tsv.
	Format   string
	Terminal bool

	NoHeader, Epoch, Raw bool
	// All prints a row for each delta, not for each instant.
	All bool
	// Last prints only the records that are live at the end.
	Last bool
	// Null, if set, is how null is spelled.
	Null *string

	// Sort names the column that ranks the records, at the end or in each span.
	Sort    string
	Top     int // 0 means all
	Reverse bool

	// Order lists the columns that order the whole table, each as COLUMN or COLUMN,DESC.
	Order []string
	// Limit, if set, is the most rows that the whole table has.
	Limit *int

	// Zone returns the zone in which times are printed.
	Zone func(begin *stream.Event) (*time.Location, error)
}

// An Operator is a stream.Sink that prints a table.
type Operator struct {
	options Options
	columns []column // nil for every top-level field
	cells   []column // the columns, and then those of --order
	sortBy  *record.Selector
	watch   *record.Watch
	warn    fault.Warn

	instants         record.Instants
	spanned, sawSpan bool
	spanStart        stream.Time
	deletions        bool // @op was asked for
	rows             map[string]*row
	changed          []*row
	compareKeys      func(a, b string) int

	order   *order
	table   *table
	scratch []stream.Attr
}

// A row follows one key.
type row struct {
	record.Record
	live, changed bool
	// shown holds the cells as of the last instant, if the record was live then.
	// The values for --order follow them.
	shown   []stream.Attr
	wasLive bool
}

// New returns the operator, which writes the table to out.
func New(options Options, out io.Writer, warn fault.Warn) (*Operator, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	o := &Operator{options: options, warn: warn, rows: map[string]*row{}, compareKeys: strings.Compare}
	var selectors []*record.Selector
	for _, text := range options.Columns {
		c, err := parseColumn(text)
		if err != nil {
			return nil, err
		}
		o.columns, o.deletions = append(o.columns, c), o.deletions || c.kind == opColumn
		if c.selector != nil {
			selectors = append(selectors, c.selector)
		}
	}
	if options.Sort != "" {
		c, err := parseColumn(options.Sort)
		if err != nil {
			return nil, err
		}
		if o.sortBy = c.selector; o.sortBy == nil {
			return nil, fault.Usage("the rows of a ranking share their %s; sort by a path", options.Sort)
		}
		selectors = append(selectors, o.sortBy)
	}
	o.table = newTable(options, o.columns, out)
	var err error
	if o.order, err = newOrder(options, o.table); err != nil {
		return nil, err
	}
	o.cells = slices.Clone(o.columns)
	for _, key := range o.order.keys {
		o.cells = append(o.cells, key.column)
		if key.selector != nil {
			selectors = append(selectors, key.selector)
		}
	}
	o.watch = record.NewWatch(selectors...)
	return o, nil
}

func (options Options) check() error {
	switch {
	case options.Sort == "" && (options.Top > 0 || options.Reverse):
		return fault.Usage("--top and --reverse need --sort COLUMN")
	case options.Sort != "" && options.All:
		return fault.Usage("--sort ranks records and --all lists deltas; use one of them")
	case options.Last && options.All:
		return fault.Usage("--last prints the final records and --all lists deltas; use one of them")
	case options.Sort != "" && options.Order != nil:
		return fault.Usage("--sort ranks the records of one time and --order orders the whole table; use one of them")
	case options.Limit != nil && *options.Limit < 0:
		return fault.Usage("--limit takes a number of rows, 0 or more")
	}
	return tabular.CheckFormat(options.Format)
}

func (o *Operator) Write(e *stream.Event) error {
	if err := o.instants.Next(e, o.finishInstant); err != nil {
		return err
	}
	switch e.Op {
	case stream.Begin:
		if operator.IsFolded(e) {
			o.compareKeys = compareFolded
		}
		return o.table.begin(e)
	case stream.Span:
		o.spanned, o.sawSpan, o.spanStart = true, true, e.Time
		return nil
	case stream.Tick:
		return o.Flush()
	case stream.End:
		return o.end(e)
	}
	return o.take(e)
}

// Flush writes out the rows of the instants that have ended, as far as the format allows.
func (o *Operator) Flush() error {
	if o.table.printer == nil {
		return nil
	}
	return o.table.printer.Flush()
}

func (o *Operator) take(e *stream.Event) error {
	if o.columns == nil {
		o.watch.Touched(e)
	} else {
		noteShadowed(o.columns, e)
		if e = o.watch.Narrow(e); e == nil {
			return nil
		}
	}
	r := o.rows[e.Key]
	if !e.Op.IsWhole() && (r == nil || !r.live) {
		return nil
	}
	if r == nil {
		r = &row{Record: record.Record{Key: e.Key}}
		o.rows[e.Key] = r
	}
	if r.live = e.Op != stream.Delete; r.live {
		r.Apply(e)
	}
	if o.options.All {
		return o.settle(r, e.Time, false)
	}
	if !r.changed {
		r.changed = true
		o.changed = append(o.changed, r)
	}
	return nil
}

func (o *Operator) finishInstant() error {
	spanned, due := o.spanned && !o.options.All && !o.options.Last, o.changed
	o.spanned, o.changed = false, o.changed[:0]
	if spanned && o.sortBy == nil {
		due = o.everyRow()
	}
	slices.SortFunc(due, func(a, b *row) int { return o.compareKeys(a.Key, b.Key) })
	for _, r := range due {
		if err := o.settle(r, o.instants.Time, spanned); err != nil {
			return err
		}
	}
	if spanned && o.sortBy != nil {
		return o.printRanking(o.instants.Time)
	}
	return nil
}

func (o *Operator) everyRow() []*row {
	rows := make([]*row, 0, len(o.rows))
	for _, r := range o.rows {
		rows = append(rows, r)
	}
	return rows
}

// settle brings a row's cells up to date, and prints it if it calls for that.
func (o *Operator) settle(r *row, t stream.Time, always bool) error {
	op := stream.Update
	switch {
	case !r.live:
		delete(o.rows, r.Key)
		op, always = stream.Delete, r.wasLive && o.deletions
	case !r.wasLive:
		op, always = stream.Create, true
	}
	if r.live && (r.changed || o.options.All) {
		cells, err := o.read(r)
		if err != nil {
			return err
		}
		if !slices.EqualFunc(cells, r.shown, sameCell) {
			r.shown, always = o.keep(cells), true
		}
	}
	if r.wasLive, r.changed = r.live, false; !always || o.sortBy != nil || o.options.Last {
		return nil
	}
	return o.order.row(t, op, r.Key, r.shown)
}

// keep returns cells that no later read or delta changes. A wide row takes over the list itself.
func (o *Operator) keep(cells []stream.Attr) []stream.Attr {
	const wideRow = 1024
	if len(cells) < wideRow {
		return stream.CloneAttrs(cells)
	}
	for i := range cells {
		cells[i].Value = bytes.Clone(cells[i].Value)
	}
	o.scratch = nil
	return cells
}

func sameCell(a, b stream.Attr) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) }

func (o *Operator) end(e *stream.Event) error {
	if o.options.Last || o.sortBy != nil && !o.sawSpan {
		at := e.Time
		if o.sawSpan { // a span's results are stamped with its start
			at = o.spanStart
		}
		if err := o.printRanking(at); err != nil {
			return err
		}
	}
	o.rows, o.changed, o.scratch = nil, nil, nil // a wide table needs the room
	if err := o.order.end(); err != nil {
		return err
	}
	if err := o.table.end(); err != nil {
		return err
	}
	o.watch.Report(o.warn)
	for _, c := range o.columns {
		if c.shadows {
			o.warn.About(fault.Shadowed, c.text, `the column %s is the stream's @%[1]s; write ["%[1]s"] for the field of that name`, c.text)
		}
	}
	return nil
}
