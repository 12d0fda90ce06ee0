package expression

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

const mostBytes, mostNodes, mostDepth = 128 << 10, 10_000, 1000

// How tightly the operators bind.
const (
	loosest = iota // c ? a : b, and pipes
	bindsOr
	bindsAnd
	bindsTest
	bindsRange
	bindsSum
	bindsNot
	bindsProduct
	bindsSign
	bindsPower
	bindsDefault
	tightest
)

var (
	binding = map[string]int{
		"||": bindsOr, "&&": bindsAnd,
		"==": bindsTest, "!=": bindsTest, "<": bindsTest, "<=": bindsTest, ">": bindsTest, ">=": bindsTest,
		"in": bindsTest, "contains": bindsTest, "startsWith": bindsTest, "endsWith": bindsTest, "matches": bindsTest,
		"..": bindsRange, "+": bindsSum, "-": bindsSum, "*": bindsProduct, "/": bindsProduct, "%": bindsProduct,
		"**": bindsPower, "^": bindsPower, "??": bindsDefault,
	}
	synonyms = map[string]string{"and": "&&", "or": "||"}
	// After these operators, ["ann"] is a list and not a path.
	beforeList = []string{"in", "==", "!=", "??"}
)

// A parser reads straight from the text, since what a token is depends on where it stands.
// After an error it is at the end, so that every loop stops.
type parser struct {
	arg       string
	at, depth int
	operator  string // what stands just before the operand that comes next
	err       error
}

// Parse reads the expression that starts at the given offset of an argument.
// Its error is a usage error with a caret.
func Parse(arg string, offset int) (*Node, error) {
	if len(arg)-offset > mostBytes {
		return nil, fault.Usage("bad expression: it is longer than the limit of %d KiB", mostBytes>>10)
	}
	p := &parser{arg: arg, at: offset}
	tree := p.expression(loosest)
	if p.rest() != "" {
		p.unexpected("an operator")
	}
	return tree, p.err
}

// rest skips white space, and returns what is left to read.
func (p *parser) rest() string {
	rest := strings.TrimLeftFunc(p.arg[p.at:], unicode.IsSpace)
	p.at = len(p.arg) - len(rest)
	return rest
}

func (p *parser) accept(symbol string) bool {
	found := strings.HasPrefix(p.rest(), symbol)
	if found {
		p.at += len(symbol)
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected(symbol)
	}
}

func (p *parser) fail(format string, args ...any) *Node {
	if p.err == nil {
		p.err = fault.At(p.arg, p.at, format, args...)
	}
	p.at = len(p.arg)
	return NewNode(Constant, "null")
}

func (p *parser) unexpected(wanted string) *Node {
	switch rest := p.rest(); {
	case strings.HasPrefix(rest[len(p.word()):], "=") && !strings.HasPrefix(rest[len(p.word()):], "=="):
		return p.fail(`inside an expression, compare with == and quote text, as in type=="queue"`)
	case strings.HasPrefix(rest, "$"), strings.HasPrefix(rest, ";"):
		return p.fail(`unexpected %c; write a name that holds it as ["name"]`, rest[0])
	case strings.HasPrefix(rest, "/") && p.operator == "/":
		return p.fail("unexpected /; the default for a missing value is written x ?? 0")
	}
	return p.fail("bad expression: expected %s", wanted)
}

// word returns the name that comes next, if any.
func (p *parser) word() string {
	rest := p.rest()
	if strings.HasPrefix(rest, "-") {
		return ""
	}
	return rest[:stream.BareNameLen(rest)]
}

// infix returns the binary operator that comes next, if any, and where it ends.
func (p parser) infix() (operator string, negated bool, end int) {
	word := p.word()
	if word == "not" {
		p.at += len(word)
		word = p.word()
		if binding[word] != bindsTest {
			return "", false, 0
		}
		return word, true, p.at + len(word)
	}
	rest := p.rest()
	for _, text := range []string{word, rest[:min(2, len(rest))], rest[:min(1, len(rest))]} {
		if operator = cmp.Or(synonyms[text], text); binding[operator] > 0 {
			return operator, false, p.at + len(text)
		}
	}
	return "", false, 0
}

// expression reads operands, and the operators between them that bind at least so tightly.
func (p *parser) expression(least int) *Node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > 2*mostDepth { // an operator and a bracket to each level
		return p.fail("bad expression: it is nested more than %d deep", mostDepth)
	}
	left, before := p.unary(), ""
	for {
		p.rest()
		at := p.at
		operator, negated, end := p.infix()
		switch {
		case operator == "" && least == loosest && p.accept("|"):
			left, before = p.suffixes(p.call(left)), ""
			continue
		case operator == "" && least == loosest && p.accept("?"):
			return p.conditional(left)
		case operator == "" || binding[operator] < least:
			return left
		case before == "??" && operator != "??":
			return p.fail("bad expression: ?? cannot be mixed with %s; add parentheses", operator)
		}
		p.at, p.operator = end, operator
		tighter := binding[operator] + 1
		if binding[operator] == bindsPower {
			tighter--
		}
		right := p.expression(tighter)
		if isOrdering(before) && isOrdering(operator) { // a < b < c
			middle := left.Args[1]
			if left.Text == "&&" {
				middle = middle.Args[1]
			}
			left = nodeAt(at, Binary, "&&", left, nodeAt(at, Binary, operator, middle, right))
		} else {
			left = nodeAt(at, Binary, operator, left, right)
		}
		if negated {
			left = nodeAt(at, Unary, "!", left)
		}
		before = operator
	}
}

func isOrdering(operator string) bool {
	return slices.Contains([]string{"<", "<=", ">", ">="}, operator)
}

// conditional reads what follows the ? of c ? a : b, or of c ?: b.
func (p *parser) conditional(test *Node) *Node {
	at, then := p.at, test
	if !p.accept(":") {
		then = p.expression(loosest)
		p.expect(":")
	}
	return nodeAt(at, Conditional, "", test, then, p.expression(loosest))
}

func (p *parser) unary() *Node {
	word := p.word()
	at, operator := p.at, p.operator
	p.operator = ""
	switch {
	case word == "not":
		p.at += len(word)
		return nodeAt(at, Unary, "!", p.expression(bindsNot))
	case p.accept("!"):
		return nodeAt(at, Unary, "!", p.expression(bindsNot))
	case p.accept("-"), p.accept("+"):
		return nodeAt(at, Unary, p.arg[at:at+1], p.expression(bindsSign))
	}
	return p.suffixes(p.operand(operator))
}

// operand reads what has no operator. The one before it decides what quotes and brackets mean.
func (p *parser) operand(after string) *Node {
	word, rest := p.word(), p.rest()
	at := p.at
	if literal := p.literal(after == "matches"); literal != nil {
		return literal
	}
	switch {
	case p.accept("("):
		inner := p.expression(loosest)
		p.expect(")")
		return inner
	case p.accept("{"):
		return p.object(at)
	case p.accept("#"):
		if word = p.word(); word == "index" || word == "acc" {
			p.at += len(word)
			return nodeAt(at, Element, "#"+word)
		}
		return nodeAt(at, Element, "#")
	case strings.HasPrefix(rest, ".") && stream.BareNameLen(rest[1:]) > 0: // .name is #.name
		return nodeAt(at, Element, "#")
	case word != "" && strings.HasPrefix(strings.TrimLeft(rest[len(word):], " "), "("):
		return p.call()
	case word != "" || strings.HasPrefix(rest, "@") || opensPath(rest, after):
		return p.path()
	case p.accept("["):
		return nodeAt(at, List, "", p.list("]")...)
	}
	p.operator = after
	return p.unexpected("a path, a value or a function")
}

// opensPath tells the path ["Max Temp"] from the list ["ann"].
func opensPath(rest, after string) bool {
	step, end, err := stream.ScanStep(rest, 0, true)
	if err != nil || step.Position != 0 || rest[0] != '[' {
		return false
	}
	_, _, err = stream.ScanStep(rest, end, false)
	return err == nil || !slices.Contains(beforeList, after)
}

func (p *parser) path() *Node {
	at := p.at
	p.accept("@")
	for start := p.at; ; {
		step, end, err := stream.ScanStep(p.arg, p.at, p.at == start)
		switch {
		case err != nil && p.at == start:
			return p.fail("expected a field name")
		case err != nil: // a[i] and a[1:2] are suffixes
			return nodeAt(at, Path, p.arg[at:p.at])
		case step.Position == stream.AnyPosition:
			return p.fail("[*] cannot be used here; write any(%s, .name == 1) or all(…)", p.arg[at:p.at])
		}
		p.at = end
	}
}

// suffixes reads .name, [i] and [i:j].
func (p *parser) suffixes(n *Node) *Node {
	for {
		rest := p.rest()
		at := p.at
		name, dotted := strings.CutPrefix(strings.TrimPrefix(rest, "?"), ".") // every path is as forgiving as ?. asks for
		name = name[:stream.BareNameLen(name)]
		switch {
		case dotted && name != "" && (rest[0] == '.' || name[0]-'0' > 9):
			p.at += strings.IndexByte(rest, '.') + 1 + len(name)
			n = nodeAt(at, Member, "", n, NewNode(String, name))
		case p.accept("["):
			n = nodeAt(at, Member, "", n, p.position(":"))
			if p.accept(":") {
				n.Kind, n.Args = Slice, append(n.Args, p.position("]"))
			}
			p.expect("]")
		default:
			return n
		}
	}
}

// position returns null for an open end of a slice.
func (p *parser) position(before string) *Node {
	if strings.HasPrefix(p.rest(), before) {
		return NewNode(Constant, "null")
	}
	return p.expression(loosest)
}

func (p *parser) call(piped ...*Node) *Node {
	name := p.word()
	at := p.at
	if err := CheckFunction(name); err != nil && name != "" {
		return p.fail("%v", err)
	}
	p.at += len(name)
	if name == "" || !p.accept("(") {
		p.at = at
		return p.unexpected("a function, as in x | lower(); for either of two tests, write ||")
	}
	return nodeAt(at, Call, name, append(piped, p.list(")")...)...)
}

// list reads expressions with commas between them, and the bracket that closes them.
func (p *parser) list(closing string) (all []*Node) {
	for !p.accept(closing) {
		all = append(all, p.expression(loosest))
		if !p.accept(",") {
			p.expect(closing)
			break
		}
	}
	return all
}

func (p *parser) object(at int) *Node {
	if strings.IndexAny(p.rest(), ".#") == 0 { // the braces around a predicate
		inner := p.expression(loosest)
		p.expect("}")
		return inner
	}
	object := nodeAt(at, Object, "")
	for !p.accept("}") {
		computed := strings.HasPrefix(p.rest(), "(")
		name := p.operand("")
		if !computed && (name.Kind == Path || name.Kind == Constant) {
			name.Kind = String
		}
		p.expect(":")
		object.Args = append(object.Args, name, p.expression(loosest))
		if !p.accept(",") {
			p.expect("}")
			break
		}
	}
	return object
}
