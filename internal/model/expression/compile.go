package expression

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	mostNodes = 10_000
	// These keep the parser's recursion short. It counts its nodes only on the way back.
	mostBytes, mostTokens, mostBrackets = 128 << 10, 4 * mostNodes, 1000
	// mostDigits is the length of the longest number that a float64 surely holds.
	mostDigits = 15
)

// compile makes x's program. A *file.Error has the offset of the node at fault.
func (x *Expr) compile() error {
	NewClock(x)                           // until an operator gives it the stream's
	x.machine.MemoryBudget = math.MaxUint // ours is in its place
	l := lowerer{x: x}
	tree := &parser.Tree{Node: l.lower(x.tree)}
	if l.err != nil {
		return l.err
	}
	config := conf.New(map[string]any{}) // told the type, expr reads a variable without reflection
	config.Strict, config.Optimize = false, false
	for _, define := range x.functions() {
		define(config)
	}
	_, err := checker.Check(tree, config)
	if err == nil {
		x.program, err = compiler.Compile(tree, config)
	}
	return err
}

// A lowerer turns Nodes into the tree that expr compiles. Operators become calls
// of this package's functions, and paths become the inputs of x.
type lowerer struct {
	x     *Expr
	nodes int
	err   error
}

func (l *lowerer) fail(at *Node, format string, args ...any) ast.Node {
	if l.err == nil {
		l.err = &file.Error{Location: file.Location{From: at.at}, Message: fmt.Sprintf(format, args...)}
	}
	return &ast.NilNode{}
}

func call(name string, args ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
}

// tests are the operators that give true or false.
var tests = []string{"==", "!=", "<", "<=", ">", ">=", "in", "contains", "startsWith", "endsWith", "matches"}

func truth(of ast.Node) ast.Node {
	if called, ok := of.(*ast.CallNode); ok && slices.Contains(tests, called.Callee.String()) {
		return of
	}
	return call("truthy!", of)
}

func (l *lowerer) lower(n *Node) ast.Node {
	if l.nodes++; l.nodes > mostNodes {
		return l.fail(n, "it has more than %d parts", mostNodes)
	}
	if n.Kind == Call && n.Text == "prev" {
		return l.prev(n)
	}
	args := make([]ast.Node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = l.lower(arg)
	}
	if l.err != nil {
		return &ast.NilNode{}
	}
	lowered := l.join(n, args)
	lowered.SetLocation(file.Location{From: n.at})
	return lowered
}

// join lowers n, whose arguments are already lowered.
func (l *lowerer) join(n *Node, args []ast.Node) ast.Node {
	switch n.Kind {
	case Constant:
		return l.constant(n)
	case String:
		return &ast.StringNode{Value: n.Text}
	case Path:
		return l.input(n, false)
	case Element:
		if n.Text == "#index" {
			index := &ast.PointerNode{Name: "index"}
			index.SetLocation(file.Location{From: n.at})
			return call("+", index, &ast.IntegerNode{Value: 1})
		}
		return &ast.PointerNode{Name: n.Text[1:]}
	case Unary:
		if n.Text == "!" {
			return &ast.UnaryNode{Operator: "!", Node: truth(args[0])}
		}
		return call(n.Text, &ast.IntegerNode{}, args[0])
	case Binary:
		return l.binary(n, args[0], args[1])
	case Conditional:
		return &ast.ConditionalNode{Ternary: true, Cond: truth(args[0]), Exp1: args[1], Exp2: args[2]}
	case Member, Slice:
		for i, position := range args[1:] {
			if whole, ok := position.(*ast.IntegerNode); ok && whole.Value == 0 {
				return l.fail(n.Args[1+i], "positions count from 1, so the first element is [1]")
			}
		}
		if n.Kind == Slice {
			return call("slice!", args...)
		}
		return call("member!", args...)
	case List:
		return &ast.ArrayNode{Nodes: args}
	case Object:
		object := &ast.MapNode{}
		for field := range slices.Chunk(args, 2) {
			if _, plain := field[0].(*ast.StringNode); !plain {
				field[0] = call("key!", field[0])
			}
			object.Pairs = append(object.Pairs, &ast.PairNode{Key: field[0], Value: field[1]})
		}
		return object
	}
	if err := checkFunction(n.Text); err != nil {
		return l.fail(n, "%v", err)
	} else if isIteration(n.Text) {
		return l.iteration(n, args)
	}
	l.x.needsZone = l.x.needsZone || calendar[n.Text] != nil
	return call(n.Text, args...)
}

func (l *lowerer) constant(n *Node) ast.Node {
	switch {
	case n.Text == "null":
		return &ast.NilNode{}
	case n.Text == "true" || n.Text == "false":
		return &ast.BoolNode{Value: n.Text == "true"}
	case len(n.Text) > mostDigits && jsontext.IsNumber([]byte(n.Text)):
		l.x.env[n.Text] = decodeNumber([]byte(n.Text))
		return &ast.IdentifierNode{Value: n.Text}
	}
	if whole, err := strconv.Atoi(n.Text); err == nil {
		return &ast.IntegerNode{Value: whole}
	}
	fraction, err := strconv.ParseFloat(n.Text, 64)
	if err != nil {
		return l.fail(n, "the number %s is out of range", n.Text)
	}
	return &ast.FloatNode{Value: fraction}
}

// input returns the variable for a path, which is read once however often it is named.
func (l *lowerer) input(n *Node, earlier bool) ast.Node {
	if step, _, err := stream.ScanStep(n.Text, 0, true); err == nil && step.Position != 0 { // its text would be a list
		return l.fail(n, "a path in an expression starts with a name, and %s does not", n.Text)
	}
	name := "." + n.Text // no function or number starts so
	if earlier {
		name = "<" + n.Text
	}
	if _, known := l.x.env[name]; !known {
		selector, err := record.ParseSelector(n.Text)
		if err != nil {
			reason, _, _ := strings.Cut(err.Error(), "\n")
			return l.fail(n, "%s", reason)
		}
		in := input{name: name, selector: selector, isClock: n.Text == TimePath}
		if earlier {
			in.earlier = l.x.past(selector)
		} else if in.isClock {
			l.x.timed, l.x.needsZone = true, true
			selector.In([]byte(`{"@time":0}`)) // it counts as found, since the clock is always there
		}
		l.x.env[name], l.x.inputs = nil, append(l.x.inputs, in)
	}
	return &ast.IdentifierNode{Value: name}
}

func (l *lowerer) prev(n *Node) ast.Node {
	switch {
	case l.x.past == nil:
		return l.fail(n, "%s", PrevOnlyInPi)
	case len(n.Args) != 1 || n.Args[0].Kind != Path || n.Args[0].Text == TimePath:
		return l.fail(n, "prev takes one path of the record; compute anything else in a pi before this one")
	}
	l.x.readsPast = true
	return l.input(n.Args[0], true)
}

func (l *lowerer) binary(n *Node, left, right ast.Node) ast.Node {
	switch pattern := n.Args[1]; {
	case n.Text == "&&" || n.Text == "||":
		return &ast.BinaryNode{Operator: n.Text, Left: truth(left), Right: truth(right)}
	case n.Text == "??":
		return &ast.BinaryNode{Operator: n.Text, Left: left, Right: right}
	case strings.ContainsAny(n.Text, "<>") && isDateText(n.Args[1]):
		left = call("dated!", left)
	case strings.ContainsAny(n.Text, "<>") && isDateText(n.Args[0]):
		right = call("dated!", right)
	case n.Text == "matches" && pattern.Kind == String:
		if _, err := compilePattern(pattern.Text); err != nil {
			return l.fail(pattern, "%v", err)
		}
	}
	return call(n.Text, left, right)
}

func isDateText(n *Node) bool { return n.Kind == String && startsWithDate(n.Text) }

// collectingCosts are for each element of the functions that gather results, on expr's stack and then in a list.
var collectingCosts = map[string]int{"map": 3 * slotCost, "filter": 3 * slotCost, "sum": 3 * slotCost, "sortBy": 2 * sortCost}

// iteration lowers a function that takes a predicate, which expr compiles into a loop.
func (l *lowerer) iteration(n *Node, args []ast.Node) ast.Node {
	least, most := 2, 2
	switch n.Text {
	case "count", "sum":
		least = 1
	case "sortBy", "reduce":
		most = 3
	}
	if len(args) < least || len(args) > most {
		return l.fail(n, "%s takes a list and a predicate", n.Text)
	}
	if n.Text == "sum" && len(args) == 1 {
		return call("sum!", args[0])
	}
	cost := stepCost + collectingCosts[n.Text]
	if len(args) > 1 {
		if cost += costOf(n.Args[1]); n.Text == "sortBy" {
			args[1] = call("rank!", call("key!", args[1]))
		}
		if slices.Contains(testingIterations, n.Text) {
			args[1] = truth(args[1])
		}
		args[1] = &ast.PredicateNode{Node: args[1]}
	}
	args[0] = call("list!", &ast.StringNode{Value: n.Text}, args[0], &ast.IntegerNode{Value: cost})
	if n.Text != "sum" {
		return &ast.BuiltinNode{Name: n.Text, Arguments: args}
	}
	return call("sum!", &ast.BuiltinNode{Name: "map", Arguments: args})
}
