// Package omega gives each record values from other records, as SQL's window functions do.
//
// The records become rows, which are kept in order within their groups. When an instant
// ends, a window goes through each group that has changed, and computes its results anew.
package omega

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

type windower struct {
	table
	tracker *rows.Tracker[*row]
	settler flow.Settler
	warn    fault.Warn
	// span is the latest span line, and isSpanned is set if it came in this instant.
	span      *stream.Event
	isSpanned bool
	// held is the whole output, with --all.
	held []heldLine

	out    flow.Sink
	mirror *flow.Mirror
	attrs  []flow.Attr
}

type tracked = rows.Row[*row]

func newWindower(s *spec, env operator.Env) *windower {
	o := &windower{warn: env.Warn, out: flow.ToStream(env.Out)}
	o.spec, o.groups, o.mirror = s, map[string]*group{}, flow.NewMirror(o.out)
	o.probe = o.newRow("", 0)
	o.tracker = rows.NewTracker[*row](rows.Columns{Paths: s.selectors, Fields: true})
	for _, by := range s.by {
		o.tracker.Table.Watch().Also(by.Check)
	}
	for _, f := range s.functions {
		if f.input != nil {
			o.tracker.Table.Watch().Also(f.input.Check)
		}
	}
	return o
}

// Horizon lets the records come in any order if only their last state counts.
func (o *windower) Horizon() flow.Horizon {
	if !o.last {
		return nil
	}
	return flow.Endless
}

func (o *windower) IgnoresOrder() bool { return true }

func (o *windower) Take(e *flow.Event) (err error) {
	switch {
	case o.all:
		err = o.settler.Next(e, o.hold)
	case !o.last:
		err = o.settler.Next(e, o.publish)
	}
	if err != nil {
		return err
	}
	switch {
	case !e.Op.HasKey():
		return o.takeLine(e.Line())
	case e.IsOnly && !o.all:
		return o.takeOnly(e)
	case o.last:
		_, err = o.tracker.Table.Take(e)
		return err
	}
	return o.tracker.Take(e)
}

// takeOnly seats a record that will not change, and so need not be followed.
func (o *windower) takeOnly(e *flow.Event) error {
	record, err := o.tracker.Table.Glance(e)
	if err != nil {
		return err
	}
	return o.seatForGood(record)
}

// takeLine takes a line that is about no record.
func (o *windower) takeLine(line *stream.Event) (err error) {
	switch {
	case line.Op == stream.Begin:
		line, err = o.begin(line)
	case line.Op == stream.Span:
		o.span, o.isSpanned = line.Clone(), true
	case line.Op == stream.End && o.last:
		err = o.writeLast(line.Time)
	case line.Op == stream.End && o.all:
		err = o.writeHeld()
	}
	if err != nil {
		return err
	}
	if err := o.tracker.Table.Watch().Check(line, o.warn); err != nil {
		return err
	}
	switch isInside := line.Op == stream.Span || line.Op == stream.Tick; {
	case isInside && o.last:
		return nil
	case isInside && o.all:
		o.held = append(o.held, heldLine{keyless: line.Clone()})
		return nil
	}
	return o.out.Take(flow.Keyless(line))
}

func (o *windower) begin(line *stream.Event) (_ *stream.Event, err error) {
	if o.zone, err = clock.ChooseZone("", line.Zone()); err != nil {
		return nil, err
	}
	for _, by := range o.by {
		if err := by.Begin(line); err != nil {
			return nil, err
		}
	}
	line = line.Clone()
	if o.top > 0 {
		line.Extra = operator.WithoutSums(line.Extra)
	}
	for _, f := range o.functions {
		line.Extra = record.Declare(line.Extra, f.name)
	}
	return line, nil
}

// publish writes the records that have changed, or whose results have.
func (o *windower) publish(cause *flow.Event) error {
	err := o.tracker.Settle(false, func(t *tracked, op stream.Op) error {
		if op == stream.Create {
			t.State = o.newRow(t.Key, 0)
		}
		r := t.State
		o.touch(r)
		if op == stream.Delete {
			o.leave(r)
			return nil
		}
		r.fields = t.Cells[len(o.selectors):]
		changed, isReshaped := o.tracker.Changed()
		if op == stream.Update && !isReshaped && slices.Min(changed) >= len(o.selectors) {
			return nil
		}
		return o.seat(r, t.Cells)
	})
	if err != nil {
		return err
	}
	due := o.compute()
	flow.SortByKey(due, func(r *row) string { return r.key })
	for _, r := range due {
		if r.written == nil && r.isShown {
			r.written = &flow.Written{}
		}
		if err := o.write(r, cause); err != nil {
			return err
		}
	}
	return nil
}

func (o *windower) write(r *row, cause *flow.Event) error {
	switch {
	case r.isShown:
		return o.mirror.Follow(r.written, cause, r.key, o.withResults(r))
	case r.written != nil:
		return o.mirror.Delete(r.written, cause.Time)
	}
	return nil
}

// withResults returns a row's fields, of which the results replace those with their names.
func (o *windower) withResults(r *row) []flow.Attr {
	o.attrs = append(o.attrs[:0], r.fields...)
	for i, f := range o.functions {
		o.attrs = slices.DeleteFunc(o.attrs, func(attr flow.Attr) bool { return attr.Name == f.name })
		if !r.results[i].IsMissing() {
			o.attrs = append(o.attrs, flow.Attr{Name: f.name, Value: r.results[i]})
		}
	}
	return o.attrs
}
