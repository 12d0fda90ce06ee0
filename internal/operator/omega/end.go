package omega

import (
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// writeLast writes the records that are live at the end. After phi, they are the results of the last span.
func (o *windower) writeLast(at stream.Time) error {
	for _, record := range o.tracker.Table.All() {
		if err := o.seatForGood(record); err != nil {
			return err
		}
	}
	if o.span != nil {
		at = o.span.Time
		if err := o.out.Take(flow.Keyless(o.span)); err != nil {
			return err
		}
	}
	shown := o.compute()
	if !flow.IgnoresOrder(o.out) {
		flow.SortByKey(shown, func(r *row) string { return r.key })
	}
	for _, r := range shown {
		if err := o.mirror.Only(at, stream.Create, r.key, o.withResults(r)); err != nil {
			return err
		}
	}
	return nil
}

// A heldLine is a row, or a line about no record. A deletion is a row in no group.
type heldLine struct {
	*row
	op      stream.Op
	keyless *stream.Event
}

// hold makes a row of each record that has changed, or of each that is in a span.
func (o *windower) hold(cause *flow.Event) error {
	all := o.isSpanned
	o.isSpanned = false
	return o.tracker.Settle(all, func(t *tracked, op stream.Op) error {
		r := o.newRow(t.Key, cause.Time)
		if op == stream.Create {
			r.written = &flow.Written{}
		} else {
			r.written = t.State.written
		}
		t.State, o.held = r, append(o.held, heldLine{row: r, op: cause.Op})
		if op == stream.Delete {
			return nil
		}
		cells := rows.Clone(t.Cells)
		r.fields = cells[len(o.selectors):]
		return o.seat(r, cells)
	})
}

// writeHeld writes each row at its own time.
func (o *windower) writeHeld() (err error) {
	o.compute()
	var cause flow.Event
	for _, line := range o.held {
		if line.keyless != nil {
			err = o.out.Take(flow.Keyless(line.keyless))
		} else {
			cause.Time, cause.Op = line.time, line.op
			err = o.write(line.row, &cause)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
