package expression

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An evaluator is a compiled Node.
type evaluator func() datum

// A flaw is why a tree does not compile.
type flaw struct {
	at     int
	reason string
}

func (f *flaw) Error() string { return f.reason }

type compiler struct {
	x         *Expr
	takesPrev bool
	nodes     int
	variables int     // how many of them are paths or elements
	loops     []*site // the calls whose predicates the node at hand is in
	guarded   bool    // it is before ??, or tested for null
	err       error
}

func compile(tree *Node, takesPrev bool) (*Expr, error) {
	c := compiler{x: &Expr{tree: tree, zone: time.UTC}, takesPrev: takesPrev}
	c.x.eval = c.node(tree)
	return c.x, c.err
}

func (c *compiler) fail(at *Node, format string, args ...any) evaluator {
	if c.err == nil {
		c.err = &flaw{at.at, fmt.Sprintf(format, args...)}
	}
	return nil
}

func (c *compiler) site(n *Node) *site {
	s := &site{x: c.x, node: n}
	c.x.sites = append(c.x.sites, s)
	return s
}

func (c *compiler) node(n *Node) evaluator {
	c.nodes++
	if c.nodes > mostNodes {
		return c.fail(n, "it has more than %d parts", mostNodes)
	}
	switch n.Kind {
	case Constant, String:
		constant := datum{Value: c.constant(n)}
		return func() datum { return constant }
	case Path:
		return c.path(n, false)
	case Element:
		c.variables++
		return c.element(n)
	}
	before := c.variables
	eval := c.operation(n)
	if c.variables == before {
		return c.x.once(eval)
	}
	return eval
}

// once keeps a short result of an operation on constants, such as duration("1h"). Only the zone can change that.
func (x *Expr) once(eval evaluator) evaluator {
	const longest = 1 << 10
	var result datum
	var zone *time.Location
	var cost int
	return func() datum {
		if zone == x.zone {
			x.spent += cost
			return result
		}
		before := x.spent
		d := eval()
		if d.Size() <= longest {
			result, zone, cost = datum{d.Clone(), d.timing}, x.zone, x.spent-before
		}
		return d
	}
}

func (c *compiler) operation(n *Node) evaluator {
	switch n.Kind {
	case Unary:
		return c.unary(n)
	case Binary:
		return c.binary(n)
	case Conditional:
		test, then, otherwise := c.guard(n.Args[0], n.Args[0] == n.Args[1]), c.node(n.Args[1]), c.node(n.Args[2])
		return func() datum {
			if test().isTruthy() {
				return then()
			}
			return otherwise()
		}
	case Member, Slice:
		for _, position := range n.Args[1:] {
			if position.Kind == Constant && position.Text == "0" {
				return c.fail(position, "positions count from 1, so the first element is [1]")
			}
		}
	case Call:
		return c.call(n)
	}
	return c.apply(c.site(n), constructs[n.Kind])
}

// guard compiles n, with its paths optional if guarded is set.
func (c *compiler) guard(n *Node, guarded bool) evaluator {
	outer := c.guarded
	c.guarded = outer || guarded
	defer func() { c.guarded = outer }()
	return c.node(n)
}

func (c *compiler) constant(n *Node) value.Value {
	if n.Kind == String {
		return value.FromText(n.Text)
	}
	if literalWords[n.Text] != "" {
		return value.Of([]byte(n.Text))
	}
	parsed, ok := number.Parse([]byte(n.Text))
	if !ok {
		c.fail(n, "the number %.60s is over the limit of %d digits, or of such an exponent", n.Text, number.MaxScale)
	}
	return value.FromNumber(parsed)
}

func (c *compiler) path(n *Node, earlier bool) evaluator {
	x := c.x
	c.variables++
	if n.Text == TimePath {
		x.timed, x.needsZone = true, true
		return func() datum { return dateAt(x.now) }
	}
	if step, _, err := stream.ScanStep(n.Text, 0, true); err == nil && step.Position != 0 { // its text would be a list
		return c.fail(n, "a path in an expression starts with a name, and %s does not", n.Text)
	}
	selector, err := record.ParseSelector(n.Text)
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return c.fail(n, "%s", reason)
	}
	slot := x.Slot(Input{selector, earlier})
	if c.guarded {
		x.inputs[slot].Selector.Optional()
	}
	return func() datum { return datum{Value: x.in[slot]} }
}

// Slot returns the place of an input among the Inputs. It adds the input if x does not read it yet.
func (x *Expr) Slot(input Input) int {
	slot := slices.IndexFunc(x.inputs, func(in Input) bool {
		return in.Selector.Text == input.Selector.Text && in.Earlier == input.Earlier
	})
	if slot < 0 {
		slot, x.inputs = len(x.inputs), append(x.inputs, input)
	}
	return slot
}

func (c *compiler) element(n *Node) evaluator {
	for _, s := range slices.Backward(c.loops) {
		switch {
		case n.Text == "#":
			return func() datum { return s.element }
		case n.Text == "#index":
			return func() datum { return whole(s.index) }
		case s.node.Text == "reduce":
			return func() datum { return s.accumulated }
		}
	}
	if n.Text == "#acc" {
		return c.fail(n, "#acc works only in reduce")
	}
	return c.fail(n, "a path has no leading dot; .name and # work only in a predicate, as in any(disks, .free < 10)")
}

func (c *compiler) unary(n *Node) evaluator {
	operand := c.node(n.Args[0])
	if n.Text == "!" {
		return func() datum { return truth(!operand().isTruthy()) }
	}
	signed := NewNode(Binary, n.Text, NewNode(Constant, "0"), n.Args[0])
	return c.site(signed).arithmetic(func() datum { return whole(0) }, operand)
}

func (c *compiler) binary(n *Node) evaluator {
	a, b := n.Args[0], n.Args[1]
	testsNull := func(other *Node) bool {
		return (n.Text == "==" || n.Text == "!=") && other.isNull() || n.Text == "in" && other.Kind == List && slices.ContainsFunc(other.Args, (*Node).isNull)
	}
	firstSite := len(c.x.sites)
	left, right := c.guard(a, n.Text == "??" || testsNull(b)), c.guard(b, testsNull(a))
	if c.err != nil {
		return nil
	}
	switch n.Text {
	case "&&":
		return func() datum { return truth(left().isTruthy() && right().isTruthy()) }
	case "||":
		return func() datum { return truth(left().isTruthy() || right().isTruthy()) }
	case "??":
		for _, s := range c.x.sites[firstSite:] {
			s.lenient = s.lenient || s.node == a && a.Kind == Call
		}
		return func() datum {
			if first := left(); !first.IsMissing() {
				return first
			}
			return right()
		}
	case "matches":
		if b.Kind == String {
			if _, err := compilePattern(b.Text); err != nil {
				return c.fail(b, "%v", err)
			}
		}
	}
	s := c.site(n)
	if n.Text == "in" && b.Kind == List && !slices.ContainsFunc(b.Args, func(member *Node) bool { return member.Kind > String }) {
		members := make([]datum, len(b.Args))
		s.node, s.lenient = NewNode(Binary, "==", a, b), testsNull(b)
		for i, member := range b.Args {
			members[i].Value = c.constant(member)
		}
		return func() datum { return truth(s.isAmong(left(), members)) }
	}
	if binding[n.Text] == bindsTest {
		return s.test(left, right)
	}
	if n.Text == ".." {
		return s.applied(function{call: span}, []evaluator{left, right})
	}
	return s.arithmetic(left, right)
}

func (c *compiler) call(n *Node) evaluator {
	if err := CheckFunction(n.Text); err != nil {
		return c.fail(n, "%v", err)
	}
	f := functions[n.Text]
	switch {
	case len(n.Args) < f.least || len(n.Args) > f.most:
		return c.fail(n, "%s takes %s, not %d", n.Text, f.arity(), len(n.Args))
	case n.Text != "prev":
		c.x.needsZone = c.x.needsZone || f.zoned
		return c.apply(c.site(n), f)
	case !c.takesPrev:
		return c.fail(n, "%s", PrevOnlyInPi)
	case n.Args[0].Kind != Path || n.Args[0].Text == TimePath:
		return c.fail(n, "prev takes one path of the record; compute anything else in a pi before this one")
	}
	return c.path(n.Args[0], true)
}

// apply compiles the arguments of a site, and a function of them.
func (c *compiler) apply(s *site, f function) evaluator {
	var args []evaluator
	for i, arg := range s.node.Args {
		if i != 1 || !f.loops {
			args = append(args, c.node(arg))
			continue
		}
		before := c.nodes
		c.loops = append(c.loops, s)
		s.predicate = c.node(arg)
		s.predicateCost = stepCost * (c.nodes - before)
		c.loops = c.loops[:len(c.loops)-1]
	}
	return s.applied(f, args)
}

func (s *site) applied(f function, args []evaluator) evaluator {
	s.args = make([]datum, len(args))
	return func() datum {
		for i, arg := range args {
			s.args[i] = arg()
			s.spend(s.args[i].Size() / scanBytes)
			if s.args[i].IsMissing() && !f.takesNull && !f.loops {
				return datum{}
			}
		}
		s.unfit = false
		result := f.call(s)
		s.fitted = s.fitted || !s.unfit && (!f.loops || !s.args[0].IsMissing())
		if s.unfit && !f.skips {
			return datum{}
		}
		return result
	}
}
