package value

import (
	"bytes"
	"iter"
	"strings"
	"unsafe"

	"github.com/valyala/fastjson"

	"github.com/deltapipe/deltapipe/stream"
)

// A Tree is a value for code that visits all of it, level by level. fastjson
// parses it once, where Members would scan the text again at every level. The
// zero Tree is absent.
type Tree struct {
	text   []byte          // of a leaf, or of a container that is not parsed yet
	parsed *fastjson.Value // otherwise
}

// maxParsed bounds the text that is parsed at once, since fastjson's nodes take
// many times its memory. A longer container is first cut into its members.
const maxParsed = 64 << 10

// minParsed is the length below which scanning each level again costs less than a parser's memory.
const minParsed = 128

// TreeOf returns v as a Tree.
func TreeOf(v []byte) Tree { return Tree{text: v} }

// branch keeps a leaf as it was spelled. It must not ask for the node's Type,
// which unescapes a string in place, and not as we do.
func branch(node *fastjson.Value) Tree {
	if node.GetObject() != nil || len(node.GetArray()) > 0 {
		return Tree{parsed: node}
	}
	return Tree{text: node.MarshalTo(nil)}
}

// Kind returns the value's kind.
func (t Tree) Kind() Kind {
	switch {
	case t.parsed == nil:
		return KindOf(t.text)
	case t.parsed.GetObject() != nil:
		return Object
	}
	return Array
}

// JSON returns text that is Equal to the value. Strings and numbers keep their spelling.
func (t Tree) JSON() []byte {
	if t.parsed == nil {
		return t.text
	}
	text := NewBuilder(t.Kind(), 64) // MarshalTo would quote names as Go does
	for step, child := range t.Members() {
		text.Add(step, child.JSON())
	}
	return text.Close()
}

// Members yields the elements of an array, or the fields of an object with each
// name once. The steps are safe to keep.
func (t Tree) Members() iter.Seq2[stream.Step, Tree] {
	return func(yield func(stream.Step, Tree) bool) {
		switch node, kind := t.parse(), t.Kind(); {
		case node != nil && kind == Object:
			yieldFields(node.GetObject(), yield)
		case node != nil:
			for i, element := range node.GetArray() {
				if !yield(stream.Step{Position: i + 1}, branch(element)) {
					return
				}
			}
		default:
			for step, child := range Distinct(t.text) {
				if step.Field = strings.Clone(step.Field); !yield(step, TreeOf(child)) {
					return
				}
			}
		}
	}
}

// parse returns nil for a value that has to be walked as text. That includes
// any with a surrogate, since fastjson misreads half a pair in a name.
func (t Tree) parse() *fastjson.Value {
	if t.parsed != nil || IsLeaf(t.text) || len(t.text) < minParsed || len(t.text) > maxParsed ||
		bytes.Contains(t.text, []byte(`\ud`)) || bytes.Contains(t.text, []byte(`\uD`)) {
		return t.parsed
	}
	node, _ := fastjson.ParseBytes(t.text) // nil only for text nested deeper than fastjson's limit
	return node
}

func yieldFields(object *fastjson.Object, yield func(stream.Step, Tree) bool) {
	names := memberList{members: make([]Member, 0, object.Len())}
	nodes := make([]*fastjson.Value, object.Len())
	object.Visit(func(name []byte, node *fastjson.Value) {
		// The name's memory is never reused, since each parser is used once.
		nodes[names.place(stream.Step{Field: unsafe.String(unsafe.SliceData(name), len(name))})] = node
	})
	for i, member := range names.members {
		if !yield(member.Step, branch(nodes[i])) {
			return
		}
	}
}
