package omega

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
)

// A lasting row never changes or leaves. So once --top of them come before
// another one, that can never be shown, and need not be kept.
type lasting struct {
	// leaders are the first ones so far, and bar is the last of those that were then enough.
	leaders []*row
	bar     *row
	// dropped counts the rows that were not kept, and summaries has each function's states for them.
	dropped   int
	summaries [][]reduction.Summary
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
	if g.summaries == nil {
		g.summaries = make([][]reduction.Summary, len(t.functions))
	}
	for i, f := range t.functions {
		if !f.looksBack {
			t.outdate(g)
		}
		if f.source == nil {
			continue
		}
		if g.dropped == 0 {
			g.summaries[i] = f.source.AppendStates(nil)
		}
		f.source.Funcs[0].State(g.summaries[i]).Change(g.dropped, &missing, &r.items[i])
	}
	g.dropped++
	return true, nil
}

// reduceWithDropped is reduce for a whole group. The rows that were kept join the dropped ones for a moment, since they may yet change.
func (w *window) reduceWithDropped(i int) value.Value {
	reducer, summaries := w.functions[i].source.Funcs[0], w.lasting.summaries[i]
	summary := reducer.State(summaries)
	for place, r := range w.rows {
		summary.Change(w.lasting.dropped+place, &missing, &r.items[i])
	}
	result := reducer.Result(summaries, nil).Clone()
	for place, r := range w.rows {
		summary.Change(w.lasting.dropped+place, &r.items[i], &missing)
	}
	return result
}
