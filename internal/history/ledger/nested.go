package ledger

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// These bound Meta.Nested, since names can be ids.
const (
	mostNested, mostSiblings = 500, 50
	longestNested            = 200
	mostSplitNames           = 10_000
)

// A place is a path that some record has had. One stands for all the elements of an array.
type place struct {
	path  string
	below map[stream.Step]*place
	// always has those below it that each of its values has had. Only its first value, while it isNew, adds to them.
	always []*place
	isNew  bool
	visit  int64 // the last one to its parent that found it
}

// nested is Meta.Nested as a tree, which a value is walked along.
type nested struct {
	names  *Names
	root   place
	byAttr map[string]*place
	visits int64
}

func loadNested(names *Names) *nested {
	n := &nested{names: &Names{}, byAttr: map[string]*place{}}
	for _, name := range names.All() {
		if parent, p := n.find(name); p != nil && slices.Contains(names.Always, name) {
			parent.always = append(parent.always, p)
		}
	}
	n.names = names
	return n
}

// find returns the place of a path and the one above, or nil if there is no room for it.
func (n *nested) find(name string) (parent, p *place) {
	path, err := stream.ParsePath(name)
	if err != nil || len(path) == 0 {
		return nil, nil
	}
	p = &n.root
	for _, step := range path {
		if parent, p = p, n.below(p, step); p == nil {
			return nil, nil
		}
		p.isNew = false
	}
	return parent, p
}

func (n *nested) below(parent *place, step stream.Step) *place {
	step.Position = min(step.Position, 1)
	if p := parent.below[step]; p != nil {
		return p
	}
	isFull := len(n.names.Always)+len(n.names.Sometimes) >= mostNested || len(parent.below) >= mostSiblings
	if parent != &n.root && (isFull || len(parent.path)+len(step.Field) > longestNested) {
		return nil
	}
	step.Field = strings.Clone(step.Field) // it lies in an event's value
	p := &place{path: record.Under(parent.path, stream.Path{step}.String()), isNew: true}
	if parent.below == nil {
		parent.below = map[stream.Step]*place{}
	}
	parent.below[step] = p
	switch {
	case parent == &n.root:
	case parent.isNew:
		parent.always, n.names.Always = append(parent.always, p), append(slices.Clip(n.names.Always), p.path)
	default:
		n.names.Sometimes = append(slices.Clip(n.names.Sometimes), p.path)
	}
	return p
}

// learn takes in an attribute. isNew is set if no record has had its top-level field before.
func (n *nested) learn(attr stream.Attr, isNew bool) {
	p, isKnown := n.byAttr[attr.Name]
	if !isKnown {
		if len(n.byAttr) == mostSplitNames {
			clear(n.byAttr)
		}
		var parent *place
		if parent, p = n.find(attr.Name); p != nil {
			p.isNew = isNew
		}
		if p != nil && parent != &n.root { // the parts of a split value come and go without it
			n.demote(parent, func(sibling *place) bool { return sibling == p })
		}
		n.byAttr[strings.Clone(attr.Name)] = p
	}
	if p != nil {
		n.walk(p, attr.Value)
	}
}

func (n *nested) walk(p *place, v []byte) {
	if len(p.always) > 0 || !value.IsLeaf(v) {
		n.visits++
		visit := n.visits
		for step, member := range value.Children(v) {
			if child := n.below(p, step); child != nil {
				child.visit = visit
				n.walk(child, member)
			}
		}
		n.demote(p, func(child *place) bool { return child.visit != visit })
	}
	p.isNew = false
}

func (n *nested) demote(parent *place, isMissing func(*place) bool) {
	parent.always = slices.DeleteFunc(parent.always, func(p *place) bool {
		if isMissing(p) {
			n.names.demote(p.path)
		}
		return isMissing(p)
	})
}

// add takes in the names of another part of the history.
func (n *nested) add(part *Meta) {
	had := slices.Concat(part.Names.All(), part.Nested.All())
	for _, name := range slices.Concat(part.Nested.All(), n.names.Always) {
		parent, p := n.find(name)
		if p != nil && slices.Contains(had, parent.path) && !slices.Contains(part.Nested.Always, name) {
			n.demote(parent, func(sibling *place) bool { return sibling == p })
		}
	}
}
