// Package export turns a stream into a table with a row for each version of each record:
//
//	table, err := export.NewTable(paths, export.Parquet, warn)
//	defer table.Close()
//	err = stream.Copy(flow.FromStream(table), in)
//	err = table.WriteParquet(ctx, out)
//
// The columns and their types are known only when the stream ends, so it takes two passes. The
// first keeps the changes on disk, in groups of rows. The second fills in each column of each group.
// A value is converted once for each change, however many rows repeat it.
package export

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// A Table is a flow.Sink. After the stream's end, it can be written out once.
type Table struct {
	tracker rows.Timeline[version]
	warn    fault.Warn

	// byPlace has the column of each path. Without paths, it has the last one seen at each place of a record.
	byPlace []*column
	byField map[string]*column // nil with paths
	groups  *groupSpool
}

// A version is what is known of a record's latest row.
type version struct {
	row  rowID
	slot int32
	// isOpen is set until the row has its end. isOwed is set while the record has changed unobserved.
	isOpen, isOwed bool
}

// NewTable returns a Table with a column for each path, or without paths for each top-level field.
func NewTable(paths []string, format Format, warn fault.Warn) (*Table, error) {
	t := &Table{warn: warn, groups: &groupSpool{mostRows: groupRows[format]}}
	read := rows.Columns{Fields: len(paths) == 0}
	if read.Fields {
		t.byField = map[string]*column{}
	}
	for i, text := range paths {
		if slices.Contains(paths[:i], text) {
			continue
		}
		selector, err := record.ParseSelector(text)
		if err != nil {
			return nil, err
		}
		if slices.Contains(ownColumns, text) {
			selector.Optional() // a user of nu asks for key out of habit
		}
		t.byPlace, read.Paths = append(t.byPlace, &column{name: text, number: len(t.byPlace)}), append(read.Paths, selector)
	}
	t.tracker.Tracker = rows.NewTracker[version](read)
	return t, nil
}

// IgnoresOrder is true, since the rows of one time are sorted by key.
func (t *Table) IgnoresOrder() bool { return true }

// Take implements flow.Sink.
func (t *Table) Take(e *flow.Event) error {
	if err := t.tracker.Follow(e, t.settle); err != nil || e.Op.HasKey() {
		return err
	}
	if err := t.tracker.Table.Watch().Check(e.Line(), t.warn); err != nil || e.Op != stream.End {
		return err
	}
	// A record that nobody saw in its last state gets a row at the very end, which has no length.
	if err := t.tracker.Settle(len(t.tracker.Unobserved) > 0, func(r *rows.Row[version], _ stream.Op) error {
		if !r.State.isOwed {
			return nil
		}
		return t.startRow(r, true)
	}); err != nil {
		return err
	}
	t.tracker.Tracker = nil // the second pass needs the room
	return t.groups.finish()
}

// settle ends a record's row, or starts one, or both. A record has a row only while its class is observed.
func (t *Table) settle(r *rows.Row[version], op stream.Op) error {
	v, isHidden := &r.State, !t.tracker.IsObserved(r)
	wasOpen := v.isOpen
	if wasOpen && op == rows.Unchanged && !isHidden {
		return nil
	}
	if wasOpen {
		t.groups.endRow(v.row, t.tracker.Now)
	}
	v.isOpen, v.isOwed = false, op != stream.Delete && (v.isOwed || op != rows.Unchanged)
	if op == stream.Delete || isHidden {
		return nil
	}
	return t.startRow(r, !wasOpen)
}

func (t *Table) startRow(r *rows.Row[version], isWhole bool) error {
	if err := t.groups.makeRoom(); err != nil {
		return err
	}
	v := &r.State
	changed, isReshaped := t.tracker.Changed()
	isWhole = isWhole || isReshaped || !t.groups.holds(v.row)
	if isWhole {
		v.slot = t.groups.newSlot(r.Key)
	}
	v.row, v.isOpen, v.isOwed = t.groups.startRow(v.slot, t.tracker.Now), true, false
	if !isWhole {
		for _, place := range changed {
			if err := t.put(r, place); err != nil {
				return err
			}
		}
		return nil
	}
	for place := range r.Cells {
		if r.Cells[place].Value.Kind() == value.Absent {
			continue
		}
		if err := t.put(r, place); err != nil {
			return err
		}
	}
	return nil
}

// put gives the latest row one of r's cells.
func (t *Table) put(r *rows.Row[version], place int) error {
	cell := &r.Cells[place]
	if place >= len(t.byPlace) || t.byPlace[place].attr != cell.Name {
		c := t.byField[cell.Name]
		if c == nil {
			if len(t.byField) == rows.MostFields {
				return fmt.Errorf("%s takes the table beyond %d columns; name the paths to export", r.Key, rows.MostFields)
			}
			c = &column{attr: cell.Name, name: fieldName(cell.Name), number: len(t.byField)}
			t.byField[cell.Name] = c
		}
		for place >= len(t.byPlace) {
			t.byPlace = append(t.byPlace, c)
		}
		t.byPlace[place] = c
	}
	c := t.byPlace[place]
	c.isUsed = true
	c.learn(cell.Value)
	t.groups.set(c.number, cell.Value)
	return nil
}

// Close frees the disk space.
func (t *Table) Close() { t.groups.close() }
