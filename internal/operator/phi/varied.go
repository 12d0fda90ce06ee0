package phi

import (
	"bytes"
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

	// root has the attributes below it. It changes itself only when there are too many paths to tell apart.
	root   place
	places []*place
	recent [256]*place    // attributes, by a hash of their names
	fields []value.Member // compare's stack
}

// A place is a path that has been written to, in any record.
type place struct {
	path    string
	changed stream.Time // last
	// isWatched is set if a later operator reads anything there that phi does not.
	isWatched bool
	// holdsOwn is set if phi reads a part of it, so that only its other parts can be said to vary.
	holdsOwn bool
	below    map[stream.Step]*place
}

const (
	// mostPlaces bounds the memory for names, which can be ids.
	mostPlaces = 10_000
	// nearFields is how far a field is looked for in an object. One that has moved further counts as changed.
	nearFields = 256
)

// watchFor limits the search to what the later operators read, if those are known.
func (v *varied) watchFor(then []operator.Traits, own []*record.Selector) {
	v.own, v.root = own, place{changed: stream.MinTime, isWatched: true}
	v.later, v.all = operator.Reads(then)
	v.later = slices.DeleteFunc(v.later, func(s *record.Selector) bool {
		return s.IsKeyPart() || slices.ContainsFunc(own, func(reduced *record.Selector) bool { return s.Path().HasPrefix(reduced.Path()) })
	})
}

func (v *varied) isIdle() bool { return !v.all && len(v.later) == 0 }

// find returns the place of a member. Those of the root are attributes, whose names are paths.
func (v *varied) find(parent *place, step stream.Step) *place {
	if p := parent.below[step]; p != nil {
		return p
	}
	if len(v.places) == mostPlaces {
		return &v.root
	}
	p := &place{path: step.Field, changed: stream.MinTime}
	if parent != &v.root {
		step.Field = strings.Clone(step.Field) // it may lie in an event's value
		p.path = record.Under(parent.path, stream.Path{step}.String())
	}
	p.isWatched = v.all || record.Affecting(v.later)(p.path)
	for _, s := range v.own {
		for _, own := range s.Paths() {
			p.isWatched = p.isWatched && !record.Covers(own.String(), p.path)
			p.holdsOwn = p.holdsOwn || record.Covers(p.path, own.String())
		}
	}
	if parent.below == nil {
		parent.below = map[stream.Step]*place{}
	}
	parent.below[step], v.places = p, append(v.places, p)
	return p
}

func (v *varied) attribute(name string) *place {
	if name == "" {
		return v.find(&v.root, stream.Step{Field: name})
	}
	slot := &v.recent[uint8(len(name))*7+name[0]*31+name[len(name)/2]*13+name[len(name)-1]]
	if *slot == nil || (*slot).path != name {
		*slot = v.find(&v.root, stream.Step{Field: name})
	}
	return *slot
}

// update takes an event that is yet to be applied to its record, in a step that is known from the given time.
func (v *varied) update(r *flow.Record, e *flow.Event, known stream.Time) {
	for i := range e.Set {
		f := &e.Set[i]
		p := v.attribute(f.Name)
		// Once a path has changed within a step, it has in every span that holds the step.
		if !p.isWatched || p.changed > known {
			continue
		}
		old := r.Attr(f.Name)
		for _, point := range f.Points {
			v.compare(p, old, point.Value, point.Time)
			old = point.Value
		}
	}
	for _, name := range e.Unset {
		v.compare(v.attribute(name), r.Attr(name), value.Value{}, e.Time)
	}
}

// replace is update for a whole record.
func (v *varied) replace(r *flow.Record, e *flow.Event, known stream.Time) {
	v.update(r, e, known)
	kept := make(map[string]bool, len(e.Set))
	for i := range e.Set {
		kept[e.Set[i].Name] = true
	}
	for _, attr := range r.Attrs() {
		if !kept[attr.Name] {
			v.compare(v.attribute(attr.Name), attr.Value, value.Value{}, e.Time)
		}
	}
}

func (p *place) note(t stream.Time) { p.changed = max(p.changed, t) }

// compare notes the paths at which two values differ. It looks into an array only if phi reads a part of that.
func (v *varied) compare(p *place, old, now value.Value, t stream.Time) {
	if !p.isWatched {
		return
	}
	if !p.holdsOwn && (old.Kind() != value.Object || now.Kind() != value.Object || p == &v.root) {
		if !old.Same(now) {
			p.note(t)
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
			before, v.fields[next+at] = v.fields[next+at].Value, v.fields[next]
			next++
		}
		if !bytes.Equal(field, before) {
			v.compare(v.find(p, step), value.Of(before), value.Of(field), t)
		}
	}
	for _, gone := range v.fields[next:end] {
		v.compare(v.find(p, gone.Step), value.Of(gone.Value), value.Value{}, t)
	}
	v.fields = v.fields[:first]
}

// inherit takes the paths that varied within a span of the input.
func (v *varied) inherit(paths []string, start stream.Time) {
	for _, path := range paths {
		v.attribute(path).note(start + 1)
	}
}

// since returns the paths that changed after a time.
func (v *varied) since(t stream.Time) (paths []string) {
	if v.root.changed > t {
		paths = append(paths, "")
	}
	latest := v.root.changed
	for _, p := range v.places {
		if p.changed > t && p.isWatched {
			paths, latest = append(paths, p.path), max(latest, p.changed)
		}
	}
	if len(v.places) == mostPlaces {
		v.root.changed, v.root.below, v.places, v.recent = latest, nil, nil, [256]*place{}
	}
	return operator.Outermost(paths)
}
