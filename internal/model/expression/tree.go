package expression

import (
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// A Node is an expression as a tree. Compile reads one from text, String prints
// it, and New makes it ready to run. Trees may share nodes, so none is changed
// once it is built.
type Node struct {
	Kind Kind
	Text string
	Args []*Node

	at      int  // where it stands in the parsed argument, for errors
	grouped bool // it is printed in parentheses, even if it needs none
}

// A Kind says what a Node's Text and Args hold.
type Kind uint8

// The kinds of node.
const (
	Constant    Kind = iota // Text is true, false, null, or a number without a sign
	String                  // Text is the string itself
	Path                    // Text is the path as it was typed
	Element                 // Text is #, #index or #acc, inside a predicate
	Unary                   // Text is !, - or +
	Binary                  // Text is the operator; "and" is && and "or" is ||
	Conditional             // Args[0] ? Args[1] : Args[2]
	Member                  // Args[0][Args[1]]
	Slice                   // Args[0][Args[1]:Args[2]], with null for an open end
	Call                    // Text is the function
	List                    // Args are the elements
	Object                  // Args are a name, its value, the next name, and so on
)

// NewNode returns a node of any kind but Path.
func NewNode(kind Kind, text string, args ...*Node) *Node {
	return &Node{Kind: kind, Text: text, Args: args}
}

func nodeAt(at int, kind Kind, text string, args ...*Node) *Node {
	return &Node{Kind: kind, Text: text, Args: args, at: at}
}

// NewPath returns the node for a path. It quotes a first name that would be
// read as a number or a keyword.
func NewPath(path string) *Node {
	n := stream.BareNameLen(path)
	if n > 0 && (path[0] == '-' || path[0]-'0' <= 9 || path[:n] == "not" || literalWords[path[:n]] != "") {
		path = "[" + string(jsontext.Quote(path[:n])) + "]" + path[n:]
	}
	return &Node{Kind: Path, Text: path}
}

// Grouped returns an equal tree that is printed in parentheses.
func (n *Node) Grouped() *Node {
	grouped := *n
	grouped.grouped = true
	return &grouped
}

// Equal reports whether two trees are the same, however they were spelled.
func (n *Node) Equal(other *Node) bool {
	return n.Kind == other.Kind && n.Text == other.Text && slices.EqualFunc(n.Args, other.Args, (*Node).Equal)
}

// Has reports whether the tree holds a node of the given kind.
func (n *Node) Has(kind Kind) bool {
	return n.Kind == kind || slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg.Has(kind) })
}

func (n *Node) isNull() bool { return n.Kind == Constant && n.Text == "null" }

// name is what a message calls n's operation.
func (n *Node) name() string {
	if n.Text == ".." {
		return "a range"
	}
	return cmp.Or(n.Text, map[Kind]string{Member: "[…]", Slice: "a slice", List: "a list", Object: "an object"}[n.Kind])
}
