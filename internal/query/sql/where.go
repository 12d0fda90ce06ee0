package sql

import (
	"regexp"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/stream"
)

// A term is part of a condition or of a column.
type term struct {
	tree     *expression.Node
	path     string // if it is nothing but a path
	word     string // if it is text that only a string can equal
	constant bool
	// parts are the terms that AND joined, each of which becomes a condition of its own.
	parts []term
	// shorthand says the same as tree, if PATH=word can.
	shorthand *condition.Condition
}

func binary(left term, operator string, right term) term {
	return term{tree: expression.NewNode(expression.Binary, operator, left.tree, right.tree)}
}

func constantTerm(text string) term {
	return term{tree: expression.NewNode(expression.Constant, text), constant: true}
}

// conditions appends the conditions that together say what t does.
func (t term) conditions(all condition.All) (_ condition.All, err error) {
	switch {
	case t.shorthand != nil:
		return append(all, t.shorthand), nil
	case t.parts == nil:
		c, err := condition.FromTree(runnable(t.tree))
		return append(all, c), err
	}
	for _, part := range t.parts {
		if all, err = part.conditions(all); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (p *parser) where() (condition.All, error) {
	start := p.peek()
	p.noCalls, p.joinsText = "WHERE judges one record at one time, so it cannot hold %s; to select by a result, use HAVING", true
	t, err := p.or()
	if err != nil {
		return nil, err
	}
	if err := p.spend(start, t.tree); err != nil {
		return nil, err
	}
	all, err := t.conditions(nil)
	if err == nil && len(all) > mostListed { // too many for an argument each
		all, err = term{tree: t.tree}.conditions(nil)
	}
	if err != nil {
		return nil, p.fail(start, "%v", err)
	}
	return all, nil
}

func (p *parser) or() (term, error) {
	left, err := p.and()
	for err == nil && p.accept("OR") {
		var right term
		right, err = p.and()
		left = binary(left, "||", right)
	}
	return left, err
}

func (p *parser) and() (term, error) {
	left, err := p.not()
	for err == nil && p.accept("AND") {
		var right term
		right, err = p.not()
		left = term{tree: binary(left, "&&", right).tree, parts: []term{left, right}}
	}
	return left, err
}

func (p *parser) not() (term, error) {
	if !p.accept("NOT") {
		return p.comparison()
	}
	t, err := p.nested(p.not)
	return negated(t), err
}

func negated(t term) term { return term{tree: expression.NewNode(expression.Unary, "!", t.tree)} }

func (p *parser) comparison() (t term, err error) {
	left, err := p.sum(false)
	if err != nil {
		return left, err
	}
	var right term
	switch symbol := p.peek(); {
	case p.accept("=", "!=", "<>"):
		if left.constant { // as in 'ann' = owner
			right, err = p.sum(false)
		} else {
			right, err = p.comparand()
		}
		if err != nil {
			return right, err
		}
		return equality(left, right, symbol.text != "=")
	case p.accept("==", "<", "<=", ">", ">="):
		right, err = p.sum(!left.constant)
		return binary(left, symbol.text, right), err
	}
	is := p.accept("IS")
	not := p.accept("NOT")
	switch {
	case is:
		t, err = binary(left, "==", constantTerm("null")), p.expect("NULL")
	case p.accept("IN"):
		t, err = p.in(left)
	case p.accept("LIKE"):
		t, err = p.like(left)
	case p.accept("BETWEEN"):
		t, err = p.between(left)
	case not:
		return left, p.fail(p.peek(), "expected IN, LIKE or BETWEEN")
	default:
		return left, nil
	}
	if not {
		t = negated(t)
	}
	return t, err
}

func equality(left, right term, not bool) (t term, err error) {
	t = binary(left, "==", right)
	if not {
		t = negated(t)
	}
	if isName(left.path) && isName(right.word) {
		t.shorthand, err = condition.FromWord(left.path, right.word, not, true)
	}
	return t, err
}

// isName reports whether text can stand in PATH=word as it is.
func isName(text string) bool {
	return text != "" && stream.BareNameLen(strings.ReplaceAll(text, ".", "_")) == len(text)
}

// comparand reads what follows =, where a word by itself is text, as in the paper's type=queue.
func (p *parser) comparand() (term, error) {
	t := p.peek()
	if t.kind == wordToken && !isConstant(t) && !t.is(reserved...) && p.named(t) == nil && !p.tokens[1].is("(", "+", "-", "*", "/", "%") {
		return textTerm(p.next().text), nil
	}
	return p.sum(true)
}

func isConstant(t token) bool {
	return t.is("TRUE", "FALSE", "NULL") || t.kind == wordToken && jsontext.IsNumber([]byte(t.text))
}

func textTerm(text string) term {
	t := term{tree: expression.NewNode(expression.String, text), constant: true}
	if _, err := jsontext.Parse([]byte(text)); err != nil {
		t.word = text
	}
	return t
}

func trees(terms []term) []*expression.Node {
	nodes := make([]*expression.Node, len(terms))
	for i, t := range terms {
		nodes[i] = t.tree
	}
	return nodes
}

func (p *parser) in(left term) (term, error) {
	if !p.accept("(") {
		path, err := p.attribute()
		return binary(left, "in", p.pathOrName(path)), err
	}
	member := p.comparand
	if left.constant {
		member = func() (term, error) { return p.sum(false) }
	}
	members, err := list(p, func() (term, error) { return p.nested(member) })
	if err != nil {
		return left, err
	}
	return binary(left, "in", term{tree: expression.NewNode(expression.List, "", trees(members)...)}), p.expect(")")
}

func (p *parser) like(left term) (term, error) {
	t := p.next()
	if t.kind != stringToken && t.kind != quotedToken {
		return left, p.fail(t, "expected a pattern in quotes, such as 'node%%'")
	}
	wildcards := strings.NewReplacer(`\\\\`, `\\`, `\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")
	pattern := "(?s)^" + wildcards.Replace(regexp.QuoteMeta(t.text)) + "$"
	return binary(left, "matches", textTerm(pattern)), nil
}

func (p *parser) between(left term) (term, error) {
	least, err := p.sum(true)
	if err != nil {
		return left, err
	}
	if err := p.expect("AND"); err != nil {
		return left, err
	}
	most, err := p.sum(true)
	return binary(binary(left, ">=", least), "&&", binary(left, "<=", most)), err
}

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
		if symbol == "+" && !p.joinsText && isStored(left.tree) && isStored(right.tree) { // "80" + "1" is 81 in SQL
			right.tree = expression.NewNode(expression.Unary, "+", right.tree)
		}
		left = term{tree: binary(left, symbol, right).tree, constant: left.constant && right.constant}
	}
	return left, err
}

// isStored reports whether n is a value of the data, which may be a number in quotes.
func isStored(n *node) bool {
	function := callOf(n).function
	return n.Kind == expression.Path || function == "FIRST" || function == "LAST" || n.Kind == expression.Binary && n.Text == "??"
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
	if t := p.peek(); t.kind == wordToken && t.text == expression.TimePath {
		p.next()
		return term{tree: expression.NewPath(expression.TimePath)}, nil
	}
	path, err := p.attribute()
	return term{tree: pathNode(path), path: path}, err
}
