package sigma

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// dynamic judges a record wherever one of the conditions' inputs changes.
type dynamic struct {
	*judge
	hours   hours
	matches flow.ByID[bool]
	shelf   *flow.Shelf
	run     flow.Cutter
	builder flow.Builder
	passed  flow.Event
}

// fromStream spares the typing of what no condition reads, if lines only pass through.
// The clock rules that out, since it asks for a record as it was before the line at hand.
func (d *dynamic) fromStream() stream.Sink {
	if flow.Spells(d.out) && !d.clock.Timed {
		return d.shelf.Before(d)
	}
	return flow.FromStream(d)
}

// A Restater is a selection whose source may leave out updates of a record that does not match.
type Restater interface {
	// Restate gives such a record whole again, with no change in what the conditions read.
	Restate(whole *flow.Event)
}

func (d *dynamic) Restate(whole *flow.Event) { d.table.Apply(d.table.Record(whole.ID), whole) }

func (d *dynamic) Take(e *flow.Event) error {
	if e.Op == stream.Update && len(e.Set)+len(e.Unset) == 0 && !d.clock.Timed { // it is all on the shelf
		if d.matches[e.ID] {
			return d.out.Take(e)
		}
		return nil
	}
	if e.Op == stream.Begin {
		d.findHours(expression.ClockFieldsOf(e.Line()))
	}
	if err := d.clock.Next(e, d.judgeAll); err != nil {
		return err
	}
	switch {
	case e.Op == stream.Begin && d.clock.Timed:
		d.shelf.Shut()
		return d.passKeyless(flow.Keyless(operator.WithList(e.Line(), header.Unrepeated, nil))) // a record may now appear without an event
	case !e.Op.HasKey() && d.clock.Timed:
		return d.passKeyless(d.hours.pass(e))
	case !e.Op.HasKey():
		return d.passKeyless(e)
	case e.Op == stream.Delete:
		d.table.Drop(e.ID)
		return d.turn(nil, e.ID, e.Key, e.Time, false)
	case e.IsRun():
		return d.takeRun(e)
	case e.IsOnly && !d.clock.Timed:
		return d.takeOnly(e)
	}
	r, err := d.table.Take(e)
	matched := *d.matches.At(e.ID)
	holds := matched
	if err == nil && (e.Op != stream.Update || d.clock.Timed || d.table.Touched()) {
		holds, err = d.conditions.Test(e.Key, d.table.Latest(r))
	}
	switch {
	case err != nil:
		return err
	case holds && (matched || e.Op != stream.Update):
		d.matches[e.ID] = true
		return d.out.Take(e.NotOnly(&d.passed)) // the clock may yet delete it
	}
	return d.turn(r, e.ID, e.Key, e.Time, holds)
}

func (d *dynamic) findHours(fields expression.ClockFields) {
	for _, c := range d.conditions {
		d.hours.add(c.Tree(), fields)
	}
	if d.hours.conditions != nil {
		d.clock = slices.Concat(d.conditions, d.hours.conditions).NewClock()
	}
}

func (d *dynamic) takeOnly(e *flow.Event) error {
	r, err := d.table.Glance(e)
	if err != nil {
		return err
	}
	if holds, err := d.conditions.Test(e.Key, d.table.Latest(r)); err != nil || !holds {
		return err
	}
	return d.out.Take(e)
}

// takeRun passes on the lines through which the record goes on matching.
func (d *dynamic) takeRun(e *flow.Event) error {
	r := d.table.Record(e.ID)
	if _, err := d.table.Read(r, e); err != nil {
		return err
	}
	d.run.Start(e)
	err := d.table.Steps(r, e, func(at stream.Time, values []value.Value) error {
		holds, err := d.conditions.Test(e.Key, values)
		if err != nil || holds == d.matches[e.ID] {
			return err
		}
		if err := d.pass(r, d.run.Before(at)); err != nil {
			return err
		}
		d.table.Apply(r, d.run.Line())
		return d.turn(r, e.ID, e.Key, at, holds)
	})
	if err != nil {
		return err
	}
	return d.pass(r, d.run.Rest())
}

// pass takes in lines that leave the verdict as it is. There may be none.
func (d *dynamic) pass(r *flow.Record, lines *flow.Event) error {
	if lines == nil {
		return nil
	}
	d.table.Apply(r, lines)
	if !d.matches[lines.ID] {
		return nil
	}
	return d.out.Take(lines)
}

// turn creates or deletes a record, if its verdict has changed.
func (d *dynamic) turn(r *flow.Record, id flow.ID, key string, at stream.Time, holds bool) error {
	matches := d.matches.At(id)
	if *matches == holds {
		return nil
	}
	*matches = holds
	if holds {
		d.table.Apply(r, d.shelf.Take(id))
		return d.out.Take(d.builder.Whole(at, stream.Create, id, key, r.Attrs()))
	}
	return d.out.Take(d.builder.Start(at, stream.Delete, id, key))
}

// judgeAll writes the records whose verdict changed only because the clock moved on to now.
func (d *dynamic) judgeAll(now stream.Time) error {
	var turned []flow.ID
	for id, r := range d.table.All() {
		holds, err := d.holds(r)
		if err != nil {
			return err
		}
		if holds != d.matches[id] {
			turned = append(turned, id)
		}
	}
	slices.SortFunc(turned, func(a, b flow.ID) int { return strings.Compare(d.table.Record(a).Key, d.table.Record(b).Key) })
	for _, id := range turned {
		r := d.table.Record(id)
		if err := d.turn(r, id, r.Key, now, !d.matches[id]); err != nil {
			return err
		}
	}
	return d.hours.judge(now, d.out)
}
