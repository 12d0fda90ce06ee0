package partition

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Operator writes the history that it reads under another partition.
// An update costs as much as the fields that it touches, and not the whole record.
type Operator struct {
	stream.Sink
	// Warn, if set, is told at the end of the rules that selected nothing.
	Warn fault.Warn

	rules  Rules
	watch  *watch
	live   flow.ByID[pair]
	mirror *flow.Mirror
	out    flow.Sink

	fields     []string
	part, next []flow.Attr
	scratch    flow.Scratch
}

// A pair is one record as it was read and as it was written.
type pair struct {
	in  flow.Record
	out flow.Written
}

// NewOperator returns an Operator that writes to out.
func NewOperator(rules Rules, out stream.Sink) *Operator {
	o := &Operator{rules: rules, watch: newWatch(rules), out: flow.ToStream(out)}
	o.Sink, o.mirror = flow.FromStream(flow.SinkFunc(o.take)), flow.NewMirror(o.out)
	return o
}

func (o *Operator) take(e *flow.Event) error {
	if e.Op == stream.End && o.Warn != nil {
		o.watch.report(o.Warn)
	}
	if !e.Op.HasKey() {
		return o.out.Take(e)
	}
	p := o.live.At(e.ID)
	if e.Op == stream.Delete {
		p.in = flow.Record{}
		return o.mirror.Delete(&p.out, e.Time)
	}
	passes := e.Op == stream.Update && p.onlyReplacesScalars(e)
	p.in.Apply(e)
	if passes {
		return o.mirror.Update(&p.out, e.Set)
	}
	if e.Op == stream.Update {
		if done, err := o.splitFields(p, e); done || err != nil {
			return err
		}
	}
	attrs, err := o.split(e.Key, p.in.Attrs())
	if err != nil {
		return err
	}
	o.next = flow.AppendTyped(o.next[:0], attrs)
	return o.mirror.Follow(&p.out, e, e.Key, o.next)
}

// onlyReplacesScalars reports whether an update is the same under both partitions. The rules
// see only a place and whether it is a leaf, so they choose for a scalar as for the one before.
func (p *pair) onlyReplacesScalars(e *flow.Event) bool {
	isScalar := func(v value.Value) bool { return value.Absent < v.Kind() && v.Kind() < value.Array }
	for i := range e.Set {
		f := &e.Set[i]
		if !isScalar(f.Last()) || !isScalar(p.in.Attr(f.Name)) || !isScalar(p.out.Attr(f.Name)) {
			return false
		}
	}
	return len(e.Unset) == 0
}

// splitFields splits just the top-level fields that an update has touched.
// It gives up if some attribute, before or after, is not within one field.
func (o *Operator) splitFields(p *pair, e *flow.Event) (done bool, err error) {
	const mostFields = 8 // beyond that, searching the list costs more than it saves
	if len(e.Set)+len(e.Unset) > mostFields {
		return false, nil
	}
	o.fields = o.fields[:0]
	for i := range e.Set {
		o.fields = append(o.fields, record.TopField(e.Set[i].Name))
	}
	for _, name := range e.Unset {
		o.fields = append(o.fields, record.TopField(name))
	}
	isOutside := func(attr flow.Attr) bool {
		return attr.Name == "" || attr.Name[0] == '[' && record.TopField(attr.Name) == ""
	}
	if slices.Contains(o.fields, "") || slices.ContainsFunc(p.in.Attrs(), isOutside) || slices.ContainsFunc(p.out.Attrs(), isOutside) {
		return false, nil
	}
	o.part, o.next = o.pick(o.part[:0], p.in.Attrs(), true), o.pick(o.next[:0], p.out.Attrs(), false)
	if len(o.part) == 0 {
		return false, nil
	}
	attrs, err := o.split(e.Key, o.part)
	o.next = flow.AppendTyped(o.next, attrs)
	if err != nil || slices.ContainsFunc(o.next, isOutside) {
		return false, err
	}
	return true, o.mirror.Put(&p.out, e.Time, e.Key, o.next)
}

// pick appends the attributes that lie within the touched fields, or else the others.
func (o *Operator) pick(dst, attrs []flow.Attr, touched bool) []flow.Attr {
	for _, attr := range attrs {
		if slices.ContainsFunc(o.fields, func(field string) bool { return record.Covers(field, attr.Name) }) == touched {
			dst = append(dst, attr)
		}
	}
	return dst
}

func (o *Operator) split(key string, attrs []flow.Attr) ([]stream.Attr, error) {
	r := o.scratch.Spell(key, attrs)
	if err := o.watch.see(r); err != nil {
		return nil, err
	}
	return o.rules.Repartition(r)
}

// Repartition returns the attributes that r has under these rules.
func (rules Rules) Repartition(r *record.Record) ([]stream.Attr, error) {
	if class, _ := stream.SplitKey(r.Key); rules.ByField(class) {
		return r.Fields()
	}
	whole, err := r.Value()
	if err != nil {
		return nil, err
	}
	return rules.Split(r.Key, whole)
}
