package expression

import (
	"regexp"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
)

// A patcher turns expr's operators into calls of this package's.
type patcher struct{ err error }

func call(name string, args ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
}

func (p *patcher) fail(node ast.Node, message string) {
	if p.err == nil {
		p.err = &file.Error{Location: node.Location(), Message: message}
	}
}

func (p *patcher) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BinaryNode:
		p.binary(node, n)
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			ast.Patch(node, call(n.Operator, &ast.IntegerNode{}, n.Node))
		} else {
			n.Node = call("truthy!", n.Node)
		}
	case *ast.ConditionalNode:
		n.Cond = call("truthy!", n.Cond)
	case *ast.MemberNode:
		ast.Patch(node, call("member!", n.Node, p.position(n.Property)))
	case *ast.SliceNode:
		ast.Patch(node, call("slice!", n.Node, p.position(n.From), p.position(n.To)))
	case *ast.PointerNode:
		if n.Name == "index" {
			ast.Patch(node, call("+", &ast.PointerNode{Name: n.Name}, &ast.IntegerNode{Value: 1}))
		}
	case *ast.ChainNode:
		ast.Patch(node, n.Node)
	case *ast.BuiltinNode:
		p.iteration(node, n)
	}
}

func (p *patcher) binary(node *ast.Node, n *ast.BinaryNode) {
	switch n.Operator {
	case "&&", "and", "||", "or":
		n.Left, n.Right = call("truthy!", n.Left), call("truthy!", n.Right)
	case "??", "..":
	default:
		if pattern, literal := n.Right.(*ast.StringNode); literal && n.Operator == "matches" {
			if _, err := regexp.Compile(pattern.Value); err != nil {
				p.fail(pattern, err.Error())
			}
		}
		ast.Patch(node, call(n.Operator, n.Left, n.Right))
	}
}

func (p *patcher) position(node ast.Node) ast.Node {
	if node == nil {
		return &ast.NilNode{}
	}
	if literal, ok := node.(*ast.IntegerNode); ok && literal.Value == 0 {
		p.fail(node, "positions count from 1, so the first element is [1]")
	}
	return node
}

// iteration patches the functions that take a predicate, which expr compiles into loops.
func (p *patcher) iteration(node *ast.Node, n *ast.BuiltinNode) {
	if len(n.Arguments) == 0 {
		return
	}
	n.Arguments[0] = call("list!", n.Arguments[0])
	if n.Name == "sum" {
		list := n.Arguments[0]
		if len(n.Arguments) > 1 {
			list = &ast.BuiltinNode{Name: "map", Arguments: n.Arguments}
		}
		ast.Patch(node, call("sum!", list))
	} else if len(n.Arguments) > 1 && slices.Contains(testingIterations, n.Name) {
		if predicate, ok := n.Arguments[1].(*ast.PredicateNode); ok {
			predicate.Node = call("truthy!", predicate.Node)
		}
	}
}
