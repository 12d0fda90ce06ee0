package phi

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// varied finds the paths that change within a span and are not reduced. A result has only their last value,
// so psi must not group by them.
type varied struct {
	// own are the paths that phi reads. later are the others that later operators do, unless they may read all.
	own, later []*record.Selector
	all        bool
	// latest holds when each path last changed, in any record.
	latest map[string]stream.Time
	// settled holds names of which the current step need tell no more. It keeps the cost of most updates to a comparison.
	settled [256]struct {
		name  string
		until int // the number of the next step
	}
	fields []value.Member // compare's stack
}

// nearFields is how far a field is looked for in an object. One that has moved further counts as changed.
const nearFields = 256

// mostVaried bounds the paths, which can be ids. Beyond it, the record as a whole counts as varied.
const mostVaried = 10_000

// watchFor limits the search to what the later operators read, if those are known.
func (v *varied) watchFor(then []operator.Traits, own []*record.Selector) {
	v.own = own
	v.later, v.all = operator.Reads(then)
	v.later = slices.DeleteFunc(v.later, func(s *record.Selector) bool {
		return s.IsKeyPart() || slices.ContainsFunc(own, func(reduced *record.Selector) bool { return s.Path().HasPrefix(reduced.Path()) })
	})
}

func (v *varied) isIdle() bool { return !v.all && len(v.later) == 0 }

func (v *varied) isWatched(path string) bool { return v.all || record.Affecting(v.later)(path) }

func (v *varied) ignores(path string) bool {
	return !v.isWatched(path) || record.Affecting(v.own)(path)
}

// update takes an event that is yet to be applied to its record.
func (v *varied) update(r *flow.Record, e *flow.Event, step *stretch) {
	for i := range e.Set {
		f := &e.Set[i]
		settled := &v.settled[hash(f.Name)]
		if settled.until > step.number && settled.name == f.Name {
			continue
		}
		if !v.isWatched(f.Name) || v.follow(r, f) && v.isSettled(f.Name, step) {
			settled.name, settled.until = f.Name, step.number+1
		}
	}
	for _, name := range e.Unset {
		v.compare(name, r.Attr(name), value.Value{}, e.Time)
	}
}

func hash(name string) uint8 {
	if name == "" {
		return 0
	}
	return uint8(len(name))*7 + name[0]*31 + name[len(name)/2]*13 + name[len(name)-1]
}

// replace is update for a whole record.
func (v *varied) replace(r *flow.Record, e *flow.Event, step *stretch) {
	v.update(r, e, step)
	kept := make(map[string]bool, len(e.Set))
	for i := range e.Set {
		kept[e.Set[i].Name] = true
	}
	for _, attr := range r.Attrs() {
		if !kept[attr.Name] {
			v.compare(attr.Name, attr.Value, value.Value{}, e.Time)
		}
	}
}

// follow reports whether the attribute is left with a value that has no fields.
func (v *varied) follow(r *flow.Record, f *flow.Field) bool {
	old := r.Attr(f.Name)
	if n := len(f.Points); n > 1 && f.Last().Kind() != value.Object && !f.Last().Same(f.Points[n-2].Value) {
		v.note(f.Name, f.Points[n-1].Time)
		return true
	}
	for _, p := range f.Points {
		v.compare(f.Name, old, p.Value, p.Time)
		old = p.Value
	}
	return old.Kind() != value.Object
}

func (v *varied) isSettled(name string, step *stretch) bool {
	t, found := v.latest[name]
	return found && t > step.known || v.ignores(name)
}

// compare notes the paths at which two values differ. It looks into objects, but not into arrays.
func (v *varied) compare(path string, old, now value.Value, t stream.Time) {
	if old.Kind() != value.Object || now.Kind() != value.Object {
		if !old.Same(now) {
			v.note(path, t)
		}
		return
	}
	// As a rule the fields are the same, and in the same order.
	first := len(v.fields)
	for step, field := range value.Children(old.JSON()) {
		v.fields = append(v.fields, value.Member{Step: step, Value: field})
	}
	next, end := first, len(v.fields)
	for step, field := range value.Children(now.JSON()) {
		var before []byte
		if at := slices.IndexFunc(v.fields[next:min(end, next+nearFields)], func(m value.Member) bool { return m.Step == step }); at >= 0 {
			v.fields[next], v.fields[next+at] = v.fields[next+at], v.fields[next]
			before = v.fields[next].Value
			next++
		}
		if !bytes.Equal(field, before) {
			v.compare(pathOf(path, step), value.Of(before), value.Of(field), t)
		}
	}
	for _, gone := range v.fields[next:end] {
		v.note(pathOf(path, gone.Step), t)
	}
	v.fields = v.fields[:first]
}

func pathOf(parent string, step stream.Step) string {
	return record.Under(parent, stream.Path{step}.String())
}

func (v *varied) note(path string, t stream.Time) {
	last, found := v.latest[path]
	switch {
	case found:
		t = max(t, last)
	case v.ignores(path):
		return
	case v.latest == nil:
		v.latest = map[string]stream.Time{}
	case len(v.latest) >= mostVaried:
		path = ""
	}
	v.latest[strings.Clone(path)] = t // the text may be an event's
}

// inherit takes the paths that varied within a span of the input.
func (v *varied) inherit(paths []string, start stream.Time) {
	for _, path := range paths {
		v.note(path, start+1)
	}
}

// since returns the paths that changed after a time, and forgets the others.
func (v *varied) since(t stream.Time) []string {
	maps.DeleteFunc(v.latest, func(_ string, last stream.Time) bool { return last <= t })
	if len(v.latest) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(v.latest))
}
