package value

import (
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A node is a place that some attribute's name leads to or through. The members
// that no name leads to get no node, and are copied from the text around them.
type node struct {
	step stream.Step
	// If replaces is set, text stands here in place of what the parent's text has.
	text     []byte
	replaces bool
	written  bool
	kind     Kind // Array or Object, once a path leads into it
	highest  int  // of the children's positions
	children []*node
	index    map[stream.Step]*node // of the first children, once they are many
}

// child returns the node at a step, and makes n the kind of container that the step needs.
func (n *node) child(step stream.Step) *node {
	if n.kind != Absent && n.kind != ContainerFor(step) {
		*n = node{step: n.step, replaces: true}
	}
	found := n.find(step)
	if found == nil {
		found = &node{step: step}
		n.kind, n.highest, n.children = ContainerFor(step), max(n.highest, step.Position), append(n.children, found)
	}
	return found
}

func (n *node) find(step stream.Step) *node {
	if step.Position > n.highest {
		return nil
	}
	if len(n.children) <= longList || n.children[len(n.children)-1].step == step {
		for _, child := range slices.Backward(n.children) {
			if child.step == step {
				return child
			}
		}
		return nil
	}
	if n.index == nil {
		n.index = map[stream.Step]*node{}
	}
	for _, child := range n.children[len(n.index):] {
		n.index[child.step] = child
	}
	return n.index[step]
}

// maxHoles bounds the nulls that fill arrays, which cost memory and no input.
const maxHoles = 1 << 22

// A nodeWriter spells nodes. Its text is of no use once holes is beyond maxHoles.
type nodeWriter struct {
	text  []byte
	holes int
}

// write appends n. inherited is what the text of n's parent has in n's place.
func (w *nodeWriter) write(n *node, inherited []byte) {
	if n.replaces {
		inherited = n.text
	}
	if n.written = true; n.kind == Absent {
		w.text = appendOrNull(w.text, inherited)
		return
	}
	if KindOf(inherited) != n.kind {
		inherited = nil
	}
	if w.text = append(w.text, brackets(n.kind)[0]); n.kind == Object {
		w.writeFields(n, inherited)
	} else {
		w.writeElements(n, inherited)
	}
	w.text = append(w.text, brackets(n.kind)[1])
}

func (w *nodeWriter) writeFields(n *node, inherited []byte) {
	count := 0
	for step, field := range Distinct(inherited) {
		w.text, count = appendLabel(w.text, Object, count, step), count+1
		if child := n.find(step); child != nil {
			w.write(child, field)
		} else {
			w.text = append(w.text, field...)
		}
	}
	for _, child := range n.children {
		if !child.written {
			w.text, count = appendLabel(w.text, Object, count, child.step), count+1
			w.write(child, nil)
		}
	}
}

func (w *nodeWriter) writeElements(n *node, inherited []byte) {
	slices.SortFunc(n.children, func(a, b *node) int { return cmp.Compare(a.step.Position, b.step.Position) })
	count, due := 0, n.children
	for step, element := range Children(inherited) {
		w.text, count = appendLabel(w.text, Array, count, step), count+1
		if len(due) > 0 && due[0].step == step {
			w.write(due[0], element)
			due = due[1:]
		} else {
			w.text = append(w.text, element...)
		}
	}
	for _, child := range due {
		if w.holes += min(child.step.Position-count-1, maxHoles+1); w.holes > maxHoles {
			return
		}
		for ; count+1 < child.step.Position; count++ {
			w.text = appendOrNull(appendLabel(w.text, Array, count, child.step), nil)
		}
		w.text, count = appendLabel(w.text, Array, count, child.step), count+1
		w.write(child, nil)
	}
}
