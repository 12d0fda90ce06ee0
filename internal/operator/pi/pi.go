// Package pi keeps some paths of each record, and computes new attributes.
package pi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

type projector struct {
	projection
	clock  *expression.Clock
	past   past
	table  *flow.Table
	states flow.ByID[state]
	mirror *flow.Mirror
	out    flow.Sink
	warn   fault.Warn

	lines   flow.Cutter
	attrs   []flow.Attr
	fields  []flow.Field
	scratch flow.Scratch
	builder flow.Builder
	picked  []int // for each kept path, its position among what an update sets, from 1
}

// A state is what pi knows of a live record, beside what its table does.
type state struct {
	flow.Written
	history history
	// byField is set if each of the record's attributes lies in one top-level field.
	byField bool
	// isPicked is set if the output has the very attributes that the table has. The table's values then lag.
	isPicked bool
}

func newProjector(p projection, out flow.Sink, warn fault.Warn) *projector {
	o := &projector{projection: p, mirror: flow.NewMirror(out), out: out, warn: warn, picked: make([]int, len(p.kept))}
	selectors := slices.Concat(p.kept, p.dropped)
	var exprs []*expression.Expr
	for i := range o.formulas {
		f := &o.formulas[i]
		f.from = len(selectors)
		for _, in := range f.expr.Inputs() {
			if in.Earlier {
				o.past.inputs = append(o.past.inputs, len(selectors))
			}
			selectors = append(selectors, in.Selector)
		}
		f.to, exprs = len(selectors), append(exprs, f.expr)
	}
	o.table, o.clock = flow.NewTable(selectors, p.keepsRest), expression.NewClock(exprs...)
	for _, x := range exprs {
		o.table.Watch().Also(x.Check)
	}
	return o
}

// needsOrder reports whether a result depends on the lines about other records, by way of the time.
func (o *projector) needsOrder() bool { return o.clock.Timed || o.past.isRead() }

func (o *projector) Horizon() flow.Horizon {
	if o.needsOrder() {
		return nil
	}
	return flow.HorizonOf(o.out)
}

func (o *projector) IgnoresOrder() bool { return flow.IgnoresOrder(o.out) }

func (o *projector) Take(e *flow.Event) error {
	var err error
	if o.past.isRead() {
		err = o.advance(e)
	} else {
		err = o.clock.Next(e, o.projectAll)
	}
	switch {
	case err != nil:
		return err
	case e.Op == stream.Update:
		return o.takeUpdate(e)
	case !e.Op.HasKey():
		return o.passKeyless(e)
	case e.Op == stream.Delete:
		o.table.Drop(e.ID)
		s := &o.states[e.ID]
		s.history = history{}
		return o.mirror.Delete(&s.Written, e.Time)
	case e.IsOnly && !o.needsOrder():
		return o.takeOnly(e)
	}
	r, err := o.table.Take(e)
	if err != nil {
		return err
	}
	return o.follow(e, r)
}

func (o *projector) takeOnly(e *flow.Event) error {
	r, err := o.table.Glance(e)
	if err != nil {
		return err
	}
	attrs, err := o.project(r, &state{}, o.table.Latest(r))
	if err != nil {
		return err
	}
	return o.mirror.Only(e.Time, e.Op, e.Key, attrs)
}

func (o *projector) passKeyless(e *flow.Event) error {
	if err := o.table.Watch().Check(e.Line(), o.warn); err != nil {
		return err
	}
	if e.Op == stream.Begin {
		e = o.declared(e)
	} else if e.Op == stream.Span && e.Extra != nil {
		e = o.withVaried(e)
	}
	return o.out.Take(e)
}

// withVaried returns a span line that tells only of the output's paths. A formula has varied if one of its inputs has.
func (o *projector) withVaried(span *flow.Event) *flow.Event {
	notes := operator.NotesOf(span.Line())
	input := operator.SpanNotes{Varied: slices.Clone(notes.Varied)}
	if !o.keepsRest {
		isKept := record.Affecting(o.kept)
		notes.Varied = slices.DeleteFunc(notes.Varied, func(path string) bool { return !isKept(path) })
	}
	for _, f := range o.formulas {
		notes.Varied = slices.DeleteFunc(notes.Varied, func(path string) bool { return record.Covers(f.name, path) })
		if slices.ContainsFunc(f.expr.Selectors(), input.HasVaried) {
			notes.Varied = append(notes.Varied, f.name)
		}
	}
	notes.Varied = operator.Outermost(notes.Varied)
	return flow.Keyless(notes.Line(span.Time))
}

// declared returns the begin line with the formulas' names, since a formula may never have a value.
func (o *projector) declared(begin *flow.Event) *flow.Event {
	var names []string
	for _, f := range o.formulas {
		names = append(names, f.name)
	}
	declare := o.table.Watch().Declare
	if o.keepsRest {
		declare = record.Declare
	}
	line := o.note(o.note(begin.Line(), operator.TimedField, isTimed), operator.MeansField, isMean)
	line = o.noteClock(o.noteUnrepeated(line))
	return &flow.Event{Time: begin.Time, Op: begin.Op, Extra: declare(line.Extra, names...)}
}

// follow projects a record anew, which already shows a line.
func (o *projector) follow(line *flow.Event, r *flow.Record) error {
	s, values := o.states.At(line.ID), o.table.Values(r)
	if o.past.isRead() {
		o.past.observe(line.ID, &s.history, values)
	}
	attrs, err := o.project(r, s, values)
	if err != nil {
		return err
	}
	return o.mirror.Follow(&s.Written, line, r.Key, attrs)
}

// projectAll computes every record anew, since the clock has moved on.
func (o *projector) projectAll(now stream.Time) error {
	var ids []flow.ID
	for id := range o.table.All() {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, func(a, b flow.ID) int { return strings.Compare(o.states[a].Key, o.states[b].Key) })
	for _, id := range ids {
		if err := o.projectAnew(id, now); err != nil {
			return err
		}
	}
	return nil
}

func (o *projector) projectAnew(id flow.ID, now stream.Time) error {
	r, s := o.table.Record(id), &o.states[id]
	attrs, err := o.project(r, s, o.table.Values(r))
	if err != nil {
		return err
	}
	return o.mirror.Put(&s.Written, now, r.Key, attrs)
}

// project keeps, then drops, then computes. Formulas read the record as it came in, whose values are given.
func (o *projector) project(r *flow.Record, s *state, values []value.Value) (_ []flow.Attr, err error) {
	if o.keepsRest {
		s.byField = !slices.ContainsFunc(r.Attrs(), func(attr flow.Attr) bool { return !liesInField(attr.Name) })
	}
	s.isPicked = o.picks && !slices.ContainsFunc(r.Attrs(), func(attr flow.Attr) bool { return !o.isPicked(attr.Name) })
	attrs := o.attrs[:0]
	for i := 0; i < len(o.kept) && !o.keepsRest; i++ {
		if v, path := o.table.Locate(r, i); path != nil || v.Kind() != value.Absent {
			attrs = o.place(attrs, o.kept[i].NameOf(path), v)
		}
	}
	if o.keepsRest || !o.isApart {
		if attrs, err = o.remove(r, attrs); err != nil {
			return nil, err
		}
	}
	o.past.recall(&s.history, values)
	for i := range o.formulas {
		f := &o.formulas[i]
		v, err := f.eval(r.Key, values)
		if err != nil {
			return nil, err
		}
		attrs = o.place(attrs, f.name, v)
	}
	o.attrs = attrs
	return attrs, nil
}

// remove returns what is kept of a record, less what is dropped or is about to be computed.
func (o *projector) remove(r *flow.Record, kept []flow.Attr) ([]flow.Attr, error) {
	var removed []stream.Path
	for _, selector := range o.dropped {
		pattern, err := selector.Match(r.Spelled(&o.scratch))
		if err != nil {
			return nil, err
		}
		if pattern != nil {
			removed = append(removed, pattern)
		}
	}
	if removed == nil {
		removed = o.replaced
	} else {
		removed = append(removed, o.replaced...)
	}
	if o.keepsRest {
		return r.Without(kept[:0], removed, o.written)
	}
	attrs, err := o.scratch.Spell(r.Key, kept).Without(nil, removed, o.written)
	return flow.AppendTyped(kept[:0], attrs), err
}

// place adds an attribute, in place of those at or below its path.
func (o *projector) place(attrs []flow.Attr, name string, v value.Value) []flow.Attr {
	if v.Kind() == value.Absent {
		return attrs
	}
	if !o.isApart {
		attrs = slices.DeleteFunc(attrs, func(attr flow.Attr) bool { return record.Covers(name, attr.Name) })
	}
	return append(attrs, flow.Attr{Name: name, Value: v})
}
