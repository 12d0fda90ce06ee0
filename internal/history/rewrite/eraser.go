package rewrite

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An eraser takes a record, or one path of it, out of a log's lines.
type eraser struct {
	key  string
	path *record.Selector // nil for the whole record

	// The record as the old lines have it, and as the new ones do.
	old, kept record.Record
	live      bool
	// astray is set while the two differ, though the old one lacks the path.
	astray  bool
	changed bool // some line was
	// pattern is the reading of the path that the old record has, if any.
	pattern stream.Path
	// aligned is set while the new record has just the old one's attributes, less what the pattern finds.
	aligned bool
	differ  record.Differ
}

// isAstray reports whether the next segment must be rewritten even if it lacks the path.
func (x *eraser) isAstray() bool { return x.live && x.astray }

// filter returns e itself, another line in its place, or nil.
func (x *eraser) filter(e *stream.Event) (kept *stream.Event, err error) {
	if !e.Op.HasKey() || e.Key != x.key {
		return e, nil
	}
	if x.path != nil {
		kept, err = x.withoutPath(e)
	}
	x.changed = x.changed || kept != e
	return kept, err
}

func (x *eraser) withoutPath(e *stream.Event) (*stream.Event, error) {
	if e.Op == stream.Delete {
		x.live, x.astray, x.aligned, x.pattern = false, false, false, nil
		return e, nil
	}
	if e.Op == stream.State && x.isAstray() {
		return &stream.Event{Time: e.Time, Op: e.Op, Key: e.Key, Set: x.kept.Attrs(), Extra: e.Extra}, nil
	}
	if kept, ok := x.byAttribute(e); ok {
		return kept, nil
	}
	before, err := x.old.Value()
	if err != nil {
		return nil, err
	}
	before = slices.Clone(before)
	x.old.Apply(e)
	whole, err := x.old.Value()
	if err != nil {
		return nil, err
	}
	attrs, rest, inStep := x.old.Attrs(), whole, x.pattern == nil && !x.astray
	x.live, x.astray, x.aligned, x.pattern = true, false, true, x.path.MatchIn(whole)
	if x.pattern != nil {
		rest = value.Remove(whole, x.pattern)
		if attrs, err = x.attrsWithout(x.pattern, rest); err != nil {
			return nil, err
		}
	} else if inStep || e.Op.IsWhole() {
		x.kept.Replace(attrs)
		return e, nil
	}
	if e.Op.IsWhole() {
		x.kept.Replace(attrs)
		return &stream.Event{Time: e.Time, Op: e.Op, Key: e.Key, Set: attrs, Extra: e.Extra}, nil
	}
	delta, differs := x.differ.Delta(e.Time, e.Key, &x.kept, attrs)
	if !differs {
		return nil, nil
	}
	held, err := x.kept.Value()
	if err != nil {
		return nil, err
	}
	// Only a change of rules may split the same value in another way.
	x.astray = value.Equal(held, rest) && !value.Equal(before, whole)
	if x.astray {
		return nil, nil
	}
	x.kept.Apply(&delta)
	return &delta, nil
}

// byAttribute filters an update without putting the record together, which would cost its whole size each time.
// It can if each attribute either has nothing to do with the path, or lies within what is erased already.
func (x *eraser) byAttribute(e *stream.Event) (kept *stream.Event, ok bool) {
	// A container may be left empty, which has an attribute of its own.
	mayEmpty := slices.ContainsFunc(e.Unset, func(name string) bool { return !record.IsField(name) || x.path.Affected(name) })
	if e.Op != stream.Update || !x.aligned || x.astray || mayEmpty {
		return nil, false
	}
	var set []stream.Attr
	for _, attr := range e.Set {
		if !x.path.Affected(attr.Name) {
			set = append(set, attr)
		} else if place, err := stream.ParsePath(attr.Name); err != nil || x.pattern == nil || !leadsTo(x.pattern, place) || x.old.Attr(attr.Name) == nil {
			return nil, false
		}
	}
	x.old.Apply(e)
	x.kept.Update(set, e.Unset)
	switch {
	case len(set) == len(e.Set):
		return e, true
	case len(set)+len(e.Unset) == 0:
		return nil, true
	}
	return &stream.Event{Time: e.Time, Op: e.Op, Key: e.Key, Set: set, Unset: e.Unset}, true
}

// attrsWithout splits rest, which is the old record without a pattern, as nearly like that record as it can.
func (x *eraser) attrsWithout(pattern stream.Path, rest []byte) ([]stream.Attr, error) {
	var attrs []stream.Attr
	for _, attr := range x.old.Attrs() {
		place, err := stream.ParsePath(attr.Name)
		if err != nil {
			return nil, err
		}
		if leadsTo(pattern, place) {
			continue
		}
		if len(place) < len(pattern) && leadsTo(pattern[:len(place)], place) {
			attr.Value = value.Remove(attr.Value, pattern[len(place):])
		}
		attrs = append(attrs, attr)
	}
	if whole, err := value.Assemble(attrs); err == nil && value.Equal(whole, rest) {
		return attrs, nil
	}
	x.aligned = false
	return x.old.Without(nil, []stream.Path{pattern}, nil) // as when the object that held the path is left empty
}

// leadsTo reports whether a place is at or below a pattern.
func leadsTo(pattern, place stream.Path) bool {
	return len(pattern) <= len(place) && slices.EqualFunc(pattern, place[:len(pattern)], value.Matches)
}
