// Package pi keeps some paths of each record, and computes new attributes.
package pi

import (
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are pi's arguments and flags.
type Options struct {
	// Args are each PATH or NAME=EXPR.
	Args []string
	// Keep also keeps everything else. Drop without Args implies it.
	Keep bool
	Drop []string
}

type formula struct {
	path stream.Path
	expr *expression.Expr
	// earlier has, for each input that is prev(PATH), what reads that for a key.
	earlier map[int]func(key string) []byte
}

type projector struct {
	kept     []*record.Selector
	formulas []formula
	exprs    []*expression.Expr // of the formulas
	dropped  []*record.Selector
	keepRest bool
	picker   *fieldPicker // nil unless only plain fields are kept

	clock  *expression.Clock
	past   past
	watch  *record.Watch
	live   record.Table
	mirror *record.Mirror
	out    stream.Sink
	warn   fault.Warn

	attrs   []stream.Attr
	inputs  []value.Value
	scratch record.Record
}

// New returns the operator.
func New(options Options, out stream.Sink, warn fault.Warn) (stream.Sink, error) {
	return newProjector(options, out, warn)
}

func newProjector(options Options, out stream.Sink, warn fault.Warn) (*projector, error) {
	o := &projector{
		keepRest: options.Keep || len(options.Args) == 0,
		live:     record.Table{}, mirror: record.NewMirror(out), out: out, warn: warn,
	}
	for _, arg := range options.Args {
		if err := o.parse(arg); err != nil {
			return nil, err
		}
	}
	for _, arg := range options.Drop {
		selector, err := record.ParsePatternSelector(arg)
		if err != nil {
			return nil, err
		}
		if selector.IsKeyPart() {
			return nil, fault.At(arg, 0, `a record always has its key; write ["%s"] for a field of that name`, arg)
		}
		o.dropped = append(o.dropped, selector)
	}
	selectors := slices.Concat(o.kept, o.dropped)
	for _, f := range o.formulas {
		selectors, o.exprs = append(selectors, f.expr.Selectors()...), append(o.exprs, f.expr)
	}
	if !o.keepRest && len(o.formulas)+len(o.dropped) == 0 {
		o.picker = newFieldPicker(o.kept)
	}
	o.watch, o.clock = record.NewWatch(selectors...), expression.NewClock(o.exprs...)
	for _, x := range o.exprs {
		o.watch.Also(x.Check)
	}
	return o, nil
}

// declared returns the begin line with the formulas' names, since a formula may never have a value.
func (o *projector) declared(begin *stream.Event) *stream.Event {
	var names []string
	for _, f := range o.formulas {
		names = append(names, f.path.String())
	}
	begin = begin.Clone()
	if o.keepRest {
		begin.Extra = record.Declare(begin.Extra, names...)
	} else {
		begin.Extra = o.watch.Declare(begin.Extra, names...)
	}
	return begin
}

func (o *projector) parse(arg string) error {
	name, equals := arg, record.IndexOutsidePath(arg, '=')
	if equals >= 0 {
		name = arg[:equals]
	}
	selector, err := record.ParseSelector(strings.TrimSpace(name))
	if err != nil {
		return err
	}
	if equals < 0 {
		if !selector.IsKeyPart() { // the key is kept anyway
			o.kept = append(o.kept, selector)
		}
		return nil
	}
	if selector.Text == "" || selector.IsKeyPart() || strings.ContainsAny(name[len(name)-1:], "<>!") || strings.HasPrefix(arg[len(name):], "==") {
		return fault.At(arg, 0, "a formula needs a name of its own, as in busy='load>2'; sigma is what selects records")
	}
	for _, other := range o.formulas {
		if other.path.HasPrefix(selector.Path()) || selector.Path().HasPrefix(other.path) {
			return fault.At(arg, 0, "this would overwrite %s; give it another name", other.path)
		}
	}
	expr, err := expression.CompileWithPrev(arg, len(name)+1)
	if err != nil {
		return err
	}
	f := formula{selector.Path(), expr, map[int]func(string) []byte{}}
	for i, in := range expr.Inputs() {
		if in.Earlier {
			f.earlier[i] = o.past.track(in.Selector)
		}
	}
	o.formulas = append(o.formulas, f)
	return nil
}

func (o *projector) Write(e *stream.Event) error {
	if err := o.clock.Next(e, o.projectAll); err != nil {
		return err
	}
	if !e.Op.HasKey() {
		o.past.mark(e)
		if err := o.watch.Check(e, o.warn); err != nil {
			return err
		}
		if e.Op == stream.Begin {
			e = o.declared(e)
		}
		return o.out.Write(e)
	}
	if o.keepRest {
		o.watch.Touched(e)
	} else if !o.picker.keepsAll(e) {
		if e = o.watch.Narrow(e); e == nil {
			return nil
		}
	}
	if o.picker == nil {
		return o.take(e)
	}
	if picked := o.picker.pick(e); picked != nil && len(picked.Set) > 0 {
		return o.out.Write(picked)
	} else if picked != nil {
		return nil
	}
	o.picker.catchUp(e.Key)
	err := o.take(e)
	if e.Op != stream.Update {
		o.picker.follow(e.Key, o.live[e.Key], o.mirror.Live[e.Key])
	}
	return err
}

func (o *projector) take(e *stream.Event) error {
	r := o.live.Apply(e)
	if r != nil && o.past.isRead() {
		if err := o.past.observe(e, r); err != nil {
			return err
		}
	}
	if r == nil || e.Op == stream.Delete {
		return o.mirror.Delete(e.Time, e.Key)
	}
	attrs, err := o.project(r)
	if err != nil {
		return err
	}
	return o.mirror.Follow(e, e.Key, attrs)
}

// projectAll computes every record anew, since the clock or the span has moved on.
func (o *projector) projectAll(now stream.Time) error {
	for _, key := range slices.Sorted(maps.Keys(o.live)) {
		attrs, err := o.project(o.live[key])
		if err != nil {
			return err
		}
		if err := o.mirror.Put(now, key, attrs); err != nil {
			return err
		}
	}
	return nil
}

// project keeps, then drops, then computes. Formulas read the record as it came in.
func (o *projector) project(r *record.Record) ([]stream.Attr, error) {
	attrs, err := o.keep(r)
	if err != nil {
		return nil, err
	}
	var removed, written []stream.Path
	for _, selector := range o.dropped {
		pattern, err := selector.Match(r)
		if err != nil {
			return nil, err
		}
		if pattern != nil {
			removed = append(removed, pattern)
		}
	}
	for _, f := range o.formulas {
		if written = append(written, f.path); f.path[len(f.path)-1].Position == 0 {
			removed = append(removed, f.path)
		}
	}
	if len(removed)+len(written) > 0 {
		base := r
		if !o.keepRest {
			o.scratch.Replace(attrs)
			base = &o.scratch
		}
		if attrs, err = base.Without(o.attrs[:0], removed, written); err != nil {
			return nil, err
		}
	} else if o.keepRest {
		attrs = append(o.attrs[:0], attrs...)
	}
	for _, f := range o.formulas {
		if o.inputs, err = f.expr.Read(r, o.inputs); err != nil {
			return nil, err
		}
		for i, earlier := range f.earlier {
			o.inputs[i] = value.Of(earlier(r.Key))
		}
		v, err := f.expr.Eval(o.inputs)
		if err != nil {
			return nil, err
		}
		attrs = place(attrs, f.path, v.JSON())
	}
	o.attrs = attrs
	return attrs, nil
}

func (o *projector) keep(r *record.Record) ([]stream.Attr, error) {
	attrs := o.attrs[:0]
	for _, selector := range o.kept {
		v, path, err := selector.Locate(r)
		if err != nil {
			return nil, err
		}
		attrs = place(attrs, path, v)
	}
	if o.keepRest {
		return r.Attrs(), nil
	}
	return attrs, nil
}

// place adds an attribute, in place of those at or below its path.
func place(attrs []stream.Attr, path stream.Path, v []byte) []stream.Attr {
	if value.KindOf(v) == value.Absent {
		return attrs
	}
	name := path.String()
	attrs = slices.DeleteFunc(attrs, func(attr stream.Attr) bool { return record.Covers(name, attr.Name) })
	return append(attrs, stream.Attr{Name: name, Value: v})
}
