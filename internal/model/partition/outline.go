package partition

import (
	"math"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An Outline is the tree of a record's attribute names. It splits a changed
// value as the record was split, where the rules are not known. The zero value
// keeps a value whole.
type Outline struct {
	isAttr bool
	below  map[stream.Step]Outline
}

// OutlineOf returns the outline of attributes that a stream's reader has checked.
func OutlineOf(attrs []stream.Attr) (root Outline) {
	for _, attr := range attrs {
		path, _ := stream.ParsePath(attr.Name)
		root = root.with(path)
	}
	return root
}

func (o Outline) with(path stream.Path) Outline {
	if len(path) == 0 {
		o.isAttr = true
		return o
	}
	if o.below == nil {
		o.below = map[stream.Step]Outline{}
	}
	o.below[path[0]] = o.below[path[0]].with(path[1:])
	return o
}

// At returns the outline of the value at a path.
func (o Outline) At(path stream.Path) Outline {
	for _, step := range path {
		o = o.below[step]
	}
	return o
}

// IsWhole reports whether no attribute lies inside the value.
func (o Outline) IsWhole() bool { return o.below == nil }

// Split partitions a value along the outline, as far as the value follows it.
// A part that no attribute would hold becomes an attribute of its own.
func (o Outline) Split(whole []byte) []stream.Attr {
	attrs, _, _ := split(whole, o, math.MaxInt) // choose leaves nothing uncovered
	return attrs
}

func (o Outline) choose(v []byte, _ int, owned bool) (Outline, bool) {
	return o, o.isAttr || !owned && (o.IsWhole() || value.IsLeaf(v))
}

func (o Outline) follow(step stream.Step, _ int, _ Outline) Outline { return o.below[step] }

func (o Outline) goesDeeper() bool { return !o.IsWhole() }
