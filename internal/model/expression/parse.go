package expression

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// parse reads the expression that starts at the given offset of an argument.
func parse(arg string, offset int) (*Node, error) {
	if strings.TrimSpace(arg[offset:]) == "" {
		return nil, fault.At(arg, offset, "expected an expression")
	}
	r := &rewriter{arg: arg, at: offset, variables: map[string]*Node{}}
	if err := r.run(); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(string(r.text))
	if located, ok := errors.AsType[*file.Error](err); ok {
		return nil, fault.At(arg, r.origin(located.From), "bad expression: %s", r.restore(located.Message))
	} else if err != nil {
		return nil, fault.At(arg, offset, "bad expression: %v", err)
	}
	b := builder{rewriter: r, built: map[ast.Node]*Node{}}
	tree := b.node(parsed.Node)
	return tree, b.err
}

// A builder turns the syntax tree from expr's parser into Nodes.
type builder struct {
	*rewriter
	// built keeps a part from being built twice: the parser shares b in a < b < c.
	built map[ast.Node]*Node
	err   error
}

var operatorSymbols = map[string]string{"and": "&&", "or": "||", "not": "!"}

func (b *builder) node(from ast.Node) *Node {
	if from == nil {
		return NewNode(Constant, "null")
	}
	if b.built[from] == nil {
		n := b.convert(from)
		n.at = b.origin(from.Location().From)
		b.built[from] = n
	}
	return b.built[from]
}

func (b *builder) with(kind Kind, text string, args ...ast.Node) *Node {
	n := NewNode(kind, text)
	for _, arg := range args {
		n.Args = append(n.Args, b.node(arg))
	}
	return n
}

// spelling returns the token that a leaf was read from.
func (b *builder) spelling(leaf ast.Node) string {
	return string(b.text[leaf.Location().From:leaf.Location().To])
}

func (b *builder) convert(from ast.Node) *Node {
	switch n := from.(type) {
	case *ast.NilNode:
		return NewNode(Constant, "null")
	case *ast.BoolNode:
		return NewNode(Constant, strconv.FormatBool(n.Value))
	case *ast.IntegerNode, *ast.FloatNode:
		return NewNode(Constant, b.spelling(n))
	case *ast.StringNode:
		if name := b.variables[n.Value]; name != nil && b.spelling(n) == n.Value { // a bare name, as in {@key: 1}
			return NewNode(String, name.Text)
		}
		return NewNode(String, n.Value)
	case *ast.IdentifierNode:
		if variable := b.variables[n.Value]; variable != nil {
			return variable
		}
	case *ast.PointerNode:
		return NewNode(Element, "#"+n.Name)
	case *ast.UnaryNode:
		return b.with(Unary, cmp.Or(operatorSymbols[n.Operator], n.Operator), n.Node)
	case *ast.BinaryNode:
		return b.with(Binary, cmp.Or(operatorSymbols[n.Operator], n.Operator), n.Left, n.Right)
	case *ast.ConditionalNode:
		return b.with(Conditional, "", n.Cond, n.Exp1, n.Exp2)
	case *ast.MemberNode:
		return b.with(Member, "", n.Node, n.Property)
	case *ast.SliceNode:
		return b.with(Slice, "", n.Node, n.From, n.To)
	case *ast.ChainNode:
		return b.node(n.Node)
	case *ast.PredicateNode:
		return b.node(n.Node)
	case *ast.BuiltinNode:
		return b.with(Call, n.Name, n.Arguments...)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return b.with(Call, b.restore(name.Value), n.Arguments...)
		}
	case *ast.ArrayNode:
		return b.with(List, "", n.Nodes...)
	case *ast.MapNode:
		var parts []ast.Node
		for _, pair := range n.Pairs {
			parts = append(parts, pair.(*ast.PairNode).Key, pair.(*ast.PairNode).Value)
		}
		return b.with(Object, "", parts...)
	}
	if b.err == nil {
		b.err = fault.At(b.arg, b.origin(from.Location().From), "bad expression: expected a path, a value or a function here")
	}
	return NewNode(Constant, "null")
}
