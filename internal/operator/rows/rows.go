// Package rows sees the records of a stream as the rows of a table, and tells which of them have changed:
//
//	tracker := rows.NewTracker[struct{}](rows.Columns{Paths: selectors})
//	err := tracker.Take(e) // for each event about a record
//	err = tracker.Settle(false, func(r *rows.Row[struct{}], op stream.Op) error { … })
//
// What a record went through between two calls of Settle does not show, even a deletion.
package rows

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// MostFields bounds the width of a table of all fields. Every row has every column, so
// where field names are really data, the table would grow with the square of the stream.
const MostFields = 10_000

// Columns say what a row holds.
type Columns struct {
	// Paths each have a cell without a name, which is absent if the record lacks the path.
	Paths []*record.Selector
	// Fields adds a cell for each top-level field that the record has.
	Fields bool
	// Hidden are read too, but have no cell. In the Table they follow the Paths.
	Hidden []*record.Selector
	// CellsOnly is set if the caller does not go through the Table's records, so that it need not hold them all.
	CellsOnly bool
}

// A Row is one key. S is what the caller keeps about it.
type Row[S any] struct {
	Key string
	// Cells are canonical, and as of the last Settle, which overwrites them in place.
	Cells []flow.Attr
	State S

	record          *flow.Record // nil while it is deleted
	isSettled       bool         // it was live at the last Settle
	isDue, isListed bool
	rank            int32 // for the keySorter, or 0
	parts           KeyParts
	// While the fields are the record's attributes, place for place, touched has a bit for each that has been set.
	isAligned bool
	width     int
	touched   uint64
}

// A Tracker follows the live records.
type Tracker[S any] struct {
	Table *flow.Table
	// Order is that in which rows are visited.
	Order KeyOrder

	columns Columns
	byID    flow.ByID[*Row[S]]
	deleted map[string]*Row[S] // since the last Settle
	due     []*Row[S]
	// listed is all rows as they were last visited, so that most are in order already.
	listed []*Row[S]
	sorter keySorter[S]

	changed    []int
	isReshaped bool
	cells      []flow.Attr
	assembler  assembler
	// unkept stands for the record of each row that takeOnly has filled.
	unkept flow.Record
}

// NewTracker returns a Tracker without rows.
func NewTracker[S any](columns Columns) *Tracker[S] {
	table := flow.NewTable(slices.Concat(columns.Paths, columns.Hidden), columns.Fields)
	return &Tracker[S]{Table: table, columns: columns, deleted: map[string]*Row[S]{}}
}

// Take applies an event about a record.
func (t *Tracker[S]) Take(e *flow.Event) error {
	slot := t.byID.At(e.ID)
	r := *slot
	if e.IsOnly && t.columns.CellsOnly {
		return t.takeOnly(e, slot)
	}
	if e.Op == stream.Update {
		effect, err := t.Table.Read(r.record, e)
		t.Table.Commit(r.record, e)
		if r.isAligned {
			r.noteTouched(e)
		}
		if effect != flow.Untouched || t.columns.Fields {
			t.touch(r)
		}
		return err
	}
	if e.Op == stream.Delete {
		t.Table.Drop(e.ID)
		*slot, r.record, t.deleted[r.Key] = nil, nil, r
		t.touch(r)
		return nil
	}
	taken, err := t.Table.Take(e)
	if r == nil {
		r = t.rowFor(e.Key)
	}
	*slot, r.record, r.isAligned = r, taken, false
	t.touch(r)
	return err
}

// takeOnly reads the cells of a record that will not change, and keeps nothing else of it.
func (t *Tracker[S]) takeOnly(e *flow.Event, slot **Row[S]) error {
	glanced, err := t.Table.Glance(e)
	if err != nil {
		return err
	}
	r := t.rowFor(e.Key)
	cells, err := t.Read(glanced)
	*slot, r.record, r.Cells = r, &t.unkept, Clone(cells)
	t.touch(r)
	return err
}

func (t *Tracker[S]) rowFor(key string) *Row[S] {
	if r := t.deleted[key]; r != nil {
		delete(t.deleted, key)
		return r
	}
	return &Row[S]{Key: key, parts: t.Order.Parts(key)}
}

func (t *Tracker[S]) touch(r *Row[S]) {
	if !r.isDue {
		r.isDue, t.due = true, append(t.due, r)
	}
}

// Unchanged is the op of a row that is visited only because all are.
const Unchanged stream.Op = 0

// Settle brings the cells up to date. It visits each row that is new (stream.Create), has
// other cells (stream.Update) or has gone (stream.Delete), and if all is set every other one too.
func (t *Tracker[S]) Settle(all bool, visit func(r *Row[S], op stream.Op) error) error {
	due := t.due
	t.due = t.due[:0]
	if all {
		due = t.list(due)
	}
	t.sorter.sort(due, t.Order, t.byID)
	for _, r := range due {
		op, err := t.settle(r)
		if err == nil && (op != Unchanged || all && r.isSettled) {
			err = visit(r, op)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// list returns the live rows, and those that are due.
func (t *Tracker[S]) list(due []*Row[S]) []*Row[S] {
	t.listed = slices.DeleteFunc(t.listed, func(r *Row[S]) bool { return r.record == nil && !r.isDue })
	for _, rows := range [][]*Row[S]{due, t.byID} {
		for _, r := range rows {
			if r != nil && !r.isListed {
				r.isListed, t.listed = true, append(t.listed, r)
			}
		}
	}
	return t.listed
}

func (t *Tracker[S]) settle(r *Row[S]) (op stream.Op, err error) {
	t.changed, t.isReshaped = t.changed[:0], false
	if !r.isDue {
		return Unchanged, nil
	}
	wasLive := r.isSettled
	r.isDue, r.isSettled = false, r.record != nil
	switch {
	case r.record == nil:
		delete(t.deleted, r.Key)
		if wasLive {
			op = stream.Delete
		}
	case r.record == &t.unkept:
		op, t.isReshaped = stream.Create, true
	case !wasLive:
		op, err = stream.Create, t.refill(r)
	default:
		err = t.refresh(r)
		if t.isReshaped || len(t.changed) > 0 {
			op = stream.Update
		}
	}
	return op, err
}

// Changed returns the places of the cells that have changed in the row that is being visited.
// If the row is new, or has gained or lost a field, isReshaped is set instead.
func (t *Tracker[S]) Changed() (places []int, isReshaped bool) { return t.changed, t.isReshaped }
