package phi

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// varied finds the paths that change within a span and are not reduced. A result has only their last value,
// so psi must not group by them.
type varied struct {
	// ignores reports whether a path is one that phi reads.
	ignores func(path string) bool
	// latest holds when each path last changed, in any record.
	latest map[string]stream.Time
	// settled holds names of which the current step need tell no more. It keeps the cost of most updates to a comparison.
	settled [256]struct {
		name  string
		until int // the number of the next step
	}
}

// mostVaried bounds the paths, which can be ids. Beyond it, the record as a whole counts as varied.
const mostVaried = 10_000

// update takes an event that is yet to be applied to its record.
func (v *varied) update(r *flow.Record, e *flow.Event, step *stretch) {
	for i := range e.Set {
		f := &e.Set[i]
		if f.Name != "" {
			n := len(f.Name)
			settled := &v.settled[uint8(n)*7+f.Name[0]*31+f.Name[n/2]*13+f.Name[n-1]]
			if settled.until > step.number && settled.name == f.Name {
				continue
			}
			if v.follow(r, f) && v.isSettled(f.Name, step) {
				settled.name, settled.until = f.Name, step.number+1
			}
		} else {
			v.follow(r, f)
		}
	}
	for _, name := range e.Unset {
		v.compare(name, r.Attr(name), value.Value{}, e.Time)
	}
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
	if len(f.Points) > 1 && f.Last().Kind() != value.Object && !f.Last().Same(f.Points[len(f.Points)-2].Value) {
		v.note(f.Name, f.Points[len(f.Points)-1].Time)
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
	before := map[string][]byte{}
	for step, field := range value.Children(old.JSON()) {
		before[step.Field] = field
	}
	for step, field := range value.Children(now.JSON()) {
		if !bytes.Equal(field, before[step.Field]) {
			v.compare(record.Under(path, stream.Path{step}.String()), value.Of(before[step.Field]), value.Of(field), t)
		}
		delete(before, step.Field)
	}
	for name := range before {
		v.note(record.Under(path, stream.Path{{Field: name}}.String()), t)
	}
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
