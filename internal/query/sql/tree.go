package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A node is part of an expression as the query wrote it. It differs from one that
// an operator can run in two ways: it may be a call of an operator, and its paths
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

// A call is a function of phi, over time, of psi, over the records, or of omega, with OVER. unnest is one of pi.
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

// hasCalls reports whether n holds a call of any operator.
func hasCalls(n *node) bool { return callOf(n) != call{} || slices.ContainsFunc(n.Args, hasCalls) }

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

func isOfStream(path string) bool { return path == "@time" || path == "@op" }

func isKeyPart(path string) bool { return slices.Contains([]string{"@key", "@class", "@id"}, path) }

// isOfValue reports whether a path is read from a record's value.
func isOfValue(path string) bool { return path != "" && !isOfStream(path) && !isKeyPart(path) }

// pathsOf returns the paths that items read from a record's value, outside the calls of an operator, if one is named.
func pathsOf(items []*item, outside string) (paths []string) {
	for _, it := range items {
		visit(it.tree, func(n *node) bool {
			if n.Kind == expression.Path && isOfValue(n.Text) {
				paths = append(paths, n.Text)
			}
			return outside == "" || callOf(n).operator != outside
		})
	}
	return distinct(paths)
}

// fieldNamed returns the path of the top-level field that nu finds by this literal name.
func fieldNamed(heading string) string { return stream.Path{{Field: heading}}.String() }

// firstNames returns the top-level fields in which a path may be found: temp and temp.C for temp.C.
func firstNames(path string) (names []string) {
	selector, err := record.ParseSelector(path)
	if err != nil {
		return nil
	}
	for _, reading := range selector.Paths() {
		names = append(names, reading[0].Field)
	}
	return names
}

// A places counts paths, so as to find those that overlap without comparing every pair.
type places struct{ at, below map[string]int }

func placesOf(paths []string) places {
	p := places{map[string]int{}, map[string]int{}}
	for _, path := range paths {
		place := dotted(path)
		p.at[place]++
		for _, parent := range parents(place) {
			p.below[parent]++
		}
	}
	return p
}

// overlapping counts the paths that are at, above or below a path.
func (p places) overlapping(path string) int {
	place := dotted(path)
	n := p.at[place] + p.below[place]
	for _, parent := range parents(place) {
		n += p.at[parent]
	}
	return n
}

// dotted spells alike the paths that may name one value, such as a.b and ["a.b"].
// It takes a[1] for all of a, since writing there would also replace an object a.
func dotted(path string) string {
	if position := positionPattern.FindStringIndex(path); position != nil && position[0] > 0 {
		path = path[:position[0]]
	}
	return strings.TrimPrefix(dots.Replace(path), ".")
}

var positionPattern = regexp.MustCompile(`\[\d`)

var dots = strings.NewReplacer(`["`, ".", `"]`, "", "[", ".", "]", "")

func parents(place string) (all []string) {
	for i := 1; i < len(place); i++ {
		if place[i] == '.' {
			all = append(all, place[:i])
		}
	}
	return all
}
