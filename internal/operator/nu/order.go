package nu

import (
	"math"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// An order applies --order and --limit to the rows on their way to the table.
type order struct {
	keys []orderKey
	// held.most is how many more rows the table takes.
	held  best[*heldRow]
	next  heldRow
	table *table
}

type orderKey struct {
	column
	descending bool
}

type heldRow struct {
	at    stream.Time
	op    stream.Op
	key   string
	cells []flow.Attr
	ranks []value.Ranked // one for each orderKey
}

func newOrder(options Options, table *table, parse func(text string) (column, error)) (*order, error) {
	o := &order{table: table}
	o.start()
	for _, text := range options.Order {
		descending := false
		if i := strings.LastIndexByte(text, ','); i >= 0 {
			descending = strings.EqualFold(text[i:], ",DESC")
			if descending || strings.EqualFold(text[i:], ",ASC") {
				text = text[:i]
			}
		}
		c, err := parse(text)
		if err != nil {
			return nil, err
		}
		o.keys = append(o.keys, orderKey{c, descending})
	}
	return o, nil
}

// start makes ready for a table's rows.
func (o *order) start() {
	o.held = best[*heldRow]{most: math.MaxInt, compare: o.compare}
	if limit := o.table.options.Limit; limit != nil {
		o.held.most = *limit
	}
}

func (o *order) row(at stream.Time, op stream.Op, key string, cells []flow.Attr) error {
	switch {
	case o.held.most == 0:
		return nil
	case o.keys == nil:
		o.held.most--
		return o.table.row(at, op, key, cells)
	}
	o.next = heldRow{at, op, key, cells, o.next.ranks}
	o.rank(&o.next)
	if o.held.wants(&o.next) {
		kept := &heldRow{at, op, key, rows.Clone(cells), nil}
		o.rank(kept)
		o.held.add(kept)
	}
	return nil
}

func (o *order) rank(r *heldRow) {
	r.ranks = slices.Grow(r.ranks[:0], len(o.keys))
	for _, k := range o.keys {
		v := k.standIn(r.cells)
		switch {
		case v.Kind() != value.Absent:
		case k.kind == timeColumn:
			v = value.Int(int64(r.at))
		case k.kind == opColumn:
			v = opCells[r.op]
		default:
			v = r.cells[k.cell].Value
		}
		r.ranks = append(r.ranks, v.Ranked())
	}
}

func (o *order) compare(a, b *heldRow) int {
	for i, k := range o.keys {
		x, y := &a.ranks[i], &b.ranks[i]
		order := x.Compare(*y)
		// A missing value is the least, and comes last in both directions.
		if isMissing := x.Rank == value.RankMissing || y.Rank == value.RankMissing; k.descending || isMissing {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func (o *order) end() error {
	for _, r := range o.held.sorted() {
		if err := o.table.row(r.at, r.op, r.key, r.cells); err != nil {
			return err
		}
	}
	return nil
}
