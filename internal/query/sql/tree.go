package sql

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
)

// A node is part of an expression as the query wrote it. It differs from one that
// an operator can run in two ways: it may be a call of phi or psi, and its paths
// are spelled as arguments are. runnable mends the second.
type node = expression.Node

func pathNode(path string) *node { return &node{Kind: expression.Path, Text: path} }

// pathOf returns the path that n is, or "".
func pathOf(n *node) string {
	if n.Kind != expression.Path {
		return ""
	}
	return n.Text
}

// A call is a function of phi, over time, or of psi, over the records.
type call struct{ operator, function string }

// node applies c to its argument. COUNT(*) has none.
func (c call) node(args ...*node) *node {
	return expression.NewNode(expression.Call, c.operator+" "+c.function, args...)
}

// callOf returns the call that n is, or the zero call. No other function has a space in its name.
func callOf(n *node) call {
	if operator, function, found := strings.Cut(n.Text, " "); found && n.Kind == expression.Call {
		return call{operator, function}
	}
	return call{}
}

// uses reports whether n holds a call of the operator.
func uses(n *node, operator string) bool {
	return callOf(n).operator == operator || slices.ContainsFunc(n.Args, func(arg *node) bool { return uses(arg, operator) })
}

func reduces(n *node) bool { return uses(n, "phi") || uses(n, "psi") }

// rewrite copies a tree from the top down. Where change returns a node, that
// takes the place of the whole part; where it returns nil, rewrite goes deeper.
func rewrite(n *node, change func(*node) *node) *node {
	if changed := change(n); changed != nil {
		return changed
	}
	copied := *n
	copied.Args = make([]*node, len(n.Args))
	for i, arg := range n.Args {
		copied.Args[i] = rewrite(arg, change)
	}
	return &copied
}

// visit walks a tree from the top down, and goes into the parts for which enter returns true.
func visit(n *node, enter func(*node) bool) {
	if enter(n) {
		for _, arg := range n.Args {
			visit(arg, enter)
		}
	}
}

// runnable spells the paths of a tree as an expression needs them.
func runnable(tree *node) *node {
	return rewrite(tree, func(n *node) *node {
		if n.Kind == expression.Path {
			return expression.NewPath(n.Text)
		}
		return nil
	})
}
