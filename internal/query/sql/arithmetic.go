package sql

import (
	"regexp"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/expression"
)

// sum reads arithmetic. On the right of a comparison, double quotes hold text,
// as in the paper; on the left, they hold a name.
func (p *parser) sum(onRight bool) (term, error) {
	product := func() (term, error) {
		return p.chain(func() (term, error) { return p.factor(onRight) }, "*", "/", "%")
	}
	return p.chain(product, "+", "-")
}

// chain reads operands with any of the given symbols between them.
func (p *parser) chain(operand func() (term, error), symbols ...string) (term, error) {
	left, err := operand()
	for err == nil && p.peek().is(symbols...) {
		symbol := p.next().text
		var right term
		if right, err = operand(); err != nil {
			break
		}
		if symbol == "+" {
			left, right = asNumber(left), asNumber(right)
		}
		inDays := symbol == "-" && left.isDay && right.isDay
		left = term{tree: binary(left, symbol, right).tree, constant: left.constant && right.constant}
		if inDays { // rounded, since a day may have 23 hours
			left.tree = expression.NewNode(expression.Call, "round", binary(left, "/", constantTerm("86400")).tree)
		}
	}
	return left, err
}

// asNumber makes '1' the number 1, since + would join text that is written out.
func asNumber(t term) term {
	if t.tree.Kind == expression.String && jsontext.IsNumber([]byte(t.tree.Text)) && t.tree.Text[0] != '-' {
		return constantTerm(t.tree.Text)
	}
	return t
}

// pathOrName returns the column of that name, where a name can stand, or else the path.
func (p *parser) pathOrName(path string) term {
	if it := p.names[path]; it != nil {
		return term{tree: it.tree}
	}
	return term{tree: pathNode(path)}
}

var datePattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)

func (p *parser) factor(onRight bool) (term, error) {
	switch t := p.peek(); {
	case p.accept("-"):
		operand, err := p.nested(func() (term, error) { return p.factor(onRight) })
		return term{tree: expression.NewNode(expression.Unary, "-", operand.tree), constant: operand.constant}, err
	case t.is("(") && p.tokens[1].is("SELECT"):
		return term{}, p.fail(t, "there are no subqueries; nest functions, as in SUM(tMAX(x)), or use JOIN")
	case p.accept("("):
		inner, err := p.nested(p.or)
		if err != nil {
			return inner, err
		}
		inner.tree = inner.tree.Grouped()
		return inner, p.expect(")")
	case p.named(t) != nil:
		column := p.named(t)
		p.next()
		return term{tree: column.tree}, nil
	case t.kind == stringToken || t.kind == quotedToken && onRight || t.kind == wordToken && datePattern.MatchString(t.text):
		return textTerm(p.next().text), nil
	case isConstant(t):
		return constantTerm(strings.ToLower(p.next().text)), nil
	case t.kind == wordToken && p.tokens[1].is("("):
		return p.nested(p.function)
	case t.kind != wordToken && t.kind != quotedToken:
		return term{}, p.fail(t, "expected a path, a number or text in quotes")
	}
	if t := p.peek(); t.kind == wordToken && (t.text == expression.TimePath || p.scope.path(t.text) == "time") {
		p.next()
		return term{tree: expression.NewPath(expression.TimePath)}, nil
	}
	path, err := p.attribute()
	return term{tree: pathNode(path), path: path}, err
}
