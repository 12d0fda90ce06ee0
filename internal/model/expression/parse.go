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
