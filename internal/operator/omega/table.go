package omega

import (
	"encoding/binary"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// A row is a record, or with --all one version of it. Its values share the memory of the cells that it was seated with.
type row struct {
	key    string
	time   stream.Time // only with --all
	fields []flow.Attr

	group    *group
	rough    float64        // saves most comparisons of ranks
	ranks    []value.Ranked // by --order
	position number.Number  // along a --range
	items    []reduction.Item
	results  []value.Value // like items, by function

	isArriving, isInReserve, isDue, isShown bool
	shelf                                   int // its place in the reserve
	written                                 *flow.Written
}

// A table has the rows in their groups.
type table struct {
	window
	groups map[string]*group
	stale  []*group
	due    []*row

	probe  *row // for a row that may not be kept
	values []value.Value
	label  []byte
}

func (t *table) newRow(key string, at stream.Time) *row {
	return &row{
		key: key, time: at, ranks: make([]value.Ranked, len(t.order)),
		items: make([]reduction.Item, len(t.functions)), results: make([]value.Value, len(t.functions)),
	}
}

// seat reads a row's cells, and puts it in its group. It may be called once for a row between two calls of compute.
func (t *table) seat(r *row, cells []flow.Attr) error {
	g, err := t.readRow(r, cells)
	if err != nil {
		return err
	}
	t.leave(r)
	r.group, r.isArriving, g.arrivals = g, true, append(g.arrivals, r)
	t.outdate(g)
	return nil
}

// readRow fills in a row, and returns the group that it belongs to.
func (t *table) readRow(r *row, cells []flow.Attr) (_ *group, err error) {
	t.values = t.values[:0]
	for _, cell := range cells[:len(t.selectors)] {
		t.values = append(t.values, cell.Value)
	}
	for _, i := range t.clocks {
		t.values[i] = value.FromText(clock.Format(r.time, t.zone))
	}
	for i, key := range t.order {
		r.ranks[i] = t.values[key.cell].Ranked()
	}
	r.rough = t.roughly(t.values)
	if t.frame.isMeasured() && r.ranks[0].Rank != value.RankMissing {
		if r.position, err = t.frame.measure(t.values[t.order[0].cell], t.zone); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", r.key, t.order[0].selector.Text, err)
		}
	}
	for i, f := range t.functions {
		if f.input == nil {
			continue
		}
		if err := f.input.Read(&r.items[i], t.values[f.cell], r.key); err != nil {
			return nil, err
		}
	}
	return t.groupOf(r.key)
}

// groupOf takes null, absent and "" for one value, as psi does.
func (t *table) groupOf(key string) (*group, error) {
	t.label = t.label[:0]
	for _, by := range t.by {
		v, err := by.Read(key, t.values)
		if err != nil {
			return nil, err
		}
		if !v.IsMissing() {
			t.label = v.AppendKey(t.label)
		}
		t.label = binary.LittleEndian.AppendUint32(t.label, uint32(len(t.label)))
	}
	g := t.groups[string(t.label)]
	if g == nil {
		g = &group{label: string(t.label)}
		t.groups[g.label] = g
	}
	return g, nil
}

func (t *table) leave(r *row) {
	if r.isInReserve {
		r.group.unshelve(r)
	}
	if r.group != nil {
		t.outdate(r.group)
		r.group = nil
	}
}

func (t *table) outdate(g *group) {
	if !g.isStale {
		g.isStale, t.stale = true, append(t.stale, g)
	}
}

func (t *table) touch(r *row) {
	if !r.isDue {
		r.isDue, t.due = true, append(t.due, r)
	}
}

// compute brings the results up to date. It returns the rows that were touched, have other results,
// or have entered or left the top, in a slice that is valid until the next touch.
func (t *table) compute() []*row {
	for _, g := range t.stale {
		g.sort(t.needed, t.breakTies)
		t.start(g)
		for place, r := range g.rows {
			isShown := t.top == 0 || place < t.top
			if isShown && t.window.compute(place) || isShown != r.isShown {
				t.touch(r)
			}
			r.isShown = isShown
		}
		g.trim(t.needed)
		g.isStale = false
		if len(g.rows) == 0 {
			delete(t.groups, g.label)
		}
	}
	due := t.due
	for _, r := range due {
		r.isDue, r.isShown = false, r.isShown && r.group != nil
	}
	t.stale, t.due = t.stale[:0], t.due[:0]
	return due
}
