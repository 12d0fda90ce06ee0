package value

import (
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// Assemble puts attributes together into the record's value: shorter paths
// first, each longer one replacing what is at its place. It fails only for a
// value beyond the limits of size or depth.
func Assemble(attrs []stream.Attr) ([]byte, error) {
	parts := make([]placed, len(attrs))
	for i, attr := range attrs {
		path, err := stream.ParsePath(attr.Name)
		if err != nil {
			return nil, err
		}
		parts[i] = placed{path, attr.Value}
	}
	slices.SortStableFunc(parts, func(a, b placed) int { return len(a.path) - len(b.path) })
	return assemble(parts)
}

type placed struct {
	path  stream.Path
	value []byte
}

// maxHoles bounds the nulls that fill arrays, which cost memory and no input.
const maxHoles = 1 << 22

var errTooSparse = errors.New("its array positions leave more gaps than a record can hold; use smaller positions")

func assemble(parts []placed) ([]byte, error) {
	root, holes, size := &node{text: []byte("{}")}, 0, 0
	for _, part := range parts {
		n := root
		for _, step := range part.path {
			n.open(step)
			if holes += max(0, step.Position-len(n.members)-1); holes > maxHoles {
				return nil, errTooSparse
			}
			n = n.child(step)
		}
		*n = node{text: part.value}
		size += len(part.value) + 16
	}
	return withinLimits(root.appendTo(make([]byte, 0, size)), parts...)
}

// withinLimits returns whole, which was made of parts, unless it is too large or too deep.
func withinLimits(whole []byte, parts ...placed) ([]byte, error) {
	if len(whole) > stream.MaxLine {
		return nil, errors.New("the record is larger than the limit of 64 MiB; split it into several records")
	}
	if slices.ContainsFunc(parts, mayBeTooDeep) {
		if _, _, err := jsontext.Scan(whole, 0); err != nil {
			return nil, fmt.Errorf("the record cannot be put together: %w", err)
		}
	}
	return whole, nil
}

func mayBeTooDeep(part placed) bool {
	return len(part.path) > 0 && KindOf(part.value) >= Array && len(part.path)+len(part.value)/2 > stream.MaxDepth
}

// A node stays text until a path leads into it.
type node struct {
	text []byte
	kind Kind // Array or Object once opened
	memberList
	children []*node // beside members; nil for those that are still text
}

// open makes n the kind of container that step needs.
func (n *node) open(step stream.Step) {
	want := ContainerFor(step)
	if n.kind == want {
		return
	}
	text := n.text
	*n = node{kind: want}
	if KindOf(text) == want {
		for step, child := range Children(text) {
			n.put(step, child)
		}
	}
}

func (n *node) child(step stream.Step) *node {
	if missing := step.Position - len(n.members); missing > 0 {
		n.members = append(n.members, make([]Member, missing)...)
	}
	i := n.place(step)
	n.children = append(n.children, make([]*node, len(n.members)-len(n.children))...)
	if n.children[i] == nil {
		n.children[i] = &node{text: n.members[i].Value}
	}
	return n.children[i]
}

func (n *node) appendTo(dst []byte) []byte {
	if n.kind == Absent {
		if n.text == nil {
			return append(dst, "null"...)
		}
		return append(dst, n.text...)
	}
	dst = append(dst, brackets(n.kind)[0])
	for i, member := range n.members {
		child := n.children[i]
		if child == nil {
			child = &node{text: member.Value}
		}
		dst = child.appendTo(appendLabel(dst, n.kind, i, member.Step))
	}
	return append(dst, brackets(n.kind)[1])
}
