package omega

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
)

// A lasting row never changes or leaves. So once --top of them come before
// another one, that can never be shown, and need not be kept.
type lasting struct {
	// leaders are the first ones so far, and bar is the last of those that were then enough.
	leaders []*row
	bar     *row
	// dropped counts the rows that were not kept, and items has what each function that reduces the whole group read in them.
	dropped int
	items   [][]reduction.Item
}

// seatForGood seats a record that will not change.
func (o *windower) seatForGood(record *flow.Record) error {
	cells, err := o.tracker.Read(record)
	if err != nil {
		return err
	}
	if o.dropsRows {
		if isDropped, err := o.dropIfLate(record.Key, cells); isDropped || err != nil {
			return err
		}
	}
	cells = rows.Clone(cells)
	r := o.newRow(record.Key, 0)
	r.fields = cells[len(o.selectors):]
	if err := o.seat(r, cells); err != nil || !o.dropsRows {
		return err
	}
	g := r.group
	g.leaders = append(g.leaders, r)
	if len(g.leaders)/2 >= o.top {
		slices.SortFunc(g.leaders, o.breakTies)
		g.leaders, g.bar = g.leaders[:o.top], g.leaders[o.top-1]
	}
	return nil
}

func (t *table) dropIfLate(key string, cells []flow.Attr) (isDropped bool, err error) {
	r := t.probe
	r.key = key
	g, err := t.readRow(r, cells)
	if err != nil || g.bar == nil || t.breakTies(r, g.bar) < 0 {
		return false, err
	}
	if g.items == nil {
		g.items = make([][]reduction.Item, len(t.functions))
	}
	g.dropped++
	for i, f := range t.functions {
		if f.looksBack {
			continue
		}
		t.outdate(g)
		if item := r.items[i]; item.Kind != reduction.Missing {
			item.Value = item.Value.Clone()
			g.items[i] = append(g.items[i], item)
		}
	}
	return true, nil
}
