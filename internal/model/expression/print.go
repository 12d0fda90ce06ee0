package expression

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// String returns text that Compile reads as an equal tree.
func (n *Node) String() string { return n.within(loosest) }

// within prints n, in parentheses if it binds less tightly than its place asks for.
func (n *Node) within(least int) string {
	if n.grouped || n.precedence() < least {
		return "(" + n.bare() + ")"
	}
	return n.bare()
}

func (n *Node) precedence() int {
	switch {
	case n.Kind == Conditional || n.Kind == Binary && n.Text == "??": // ?? mixes with no other operator
		return loosest
	case n.Kind == Binary:
		return binding[n.Text]
	case n.Kind == Unary && n.Text == "!":
		return bindsNot
	case n.Kind == Unary:
		return bindsSign
	}
	return tightest
}

func (n *Node) bare() string {
	switch n.Kind {
	case String:
		return string(jsontext.Quote(n.Text))
	case Path:
		if strings.HasPrefix(n.Text, "[") { // after == or in, it would be a list
			return "(" + n.Text + ")"
		}
	case Unary:
		if n.Text == "!" {
			return "!(" + n.Args[0].String() + ")"
		}
		return n.Text + n.Args[0].within(n.precedence())
	case Binary:
		return string(n.appendBinary(nil))
	case Conditional:
		return n.Args[0].within(loosest+1) + " ? " + n.Args[1].String() + " : " + n.Args[2].String()
	case Member:
		return n.Args[0].container() + "[" + n.Args[1].String() + "]"
	case Slice:
		return n.Args[0].container() + "[" + n.Args[1].within(loosest+1) + ":" + n.Args[2].String() + "]"
	case Call:
		return n.Text + "(" + strings.Join(texts(n.Args), ", ") + ")"
	case List:
		if n.looksLikePath() {
			return "[" + n.Args[0].String() + ",]"
		}
		return "[" + strings.Join(texts(n.Args), ", ") + "]"
	case Object:
		var fields []string
		for field := range slices.Chunk(n.Args, 2) {
			name := field[0].within(tightest + 1)
			if field[0].Kind == String {
				name = field[0].bare()
			}
			fields = append(fields, name+": "+field[1].String())
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return n.Text
}

// appendBinary appends, so that a long chain such as a + b + c is not copied once for each operator.
func (n *Node) appendBinary(text []byte) []byte {
	left, right := n.precedence(), n.precedence()+1
	switch {
	case n.Text == "??":
		left, right = tightest, tightest
	case left == bindsPower:
		left, right = right, left
	case n.Text == "matches": // straight after it, a string's escapes are the regular expression's
		left, right = right, tightest+1
	case left == bindsTest: // a < b < c is a chain
		left = right
	}
	if first := n.Args[0]; first.Kind == Binary && !first.grouped && first.precedence() >= left {
		text = first.appendBinary(text)
	} else {
		text = append(text, first.within(left)...)
	}
	if list := n.Args[1]; list.looksLikePath() && slices.Contains(beforeList, n.Text) {
		return append(text, " "+n.Text+" ["+list.Args[0].String()+"]"...)
	}
	return append(text, " "+n.Text+" "+n.Args[1].within(right)...)
}

// looksLikePath reports whether n is a list such as ["ann"].
func (n *Node) looksLikePath() bool {
	return n.Kind == List && len(n.Args) == 1 && n.Args[0].Kind == String
}

// container prints what stands before [. A path there would take the brackets as a step of its own.
func (n *Node) container() string {
	if slices.Contains([]Kind{Element, Member, Slice, Call}, n.Kind) {
		return n.String()
	}
	return n.within(tightest + 1)
}

func texts(nodes []*Node) []string {
	all := make([]string, len(nodes))
	for i, n := range nodes {
		all[i] = n.String()
	}
	return all
}
