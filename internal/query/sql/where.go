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
	bare     bool   // that word is in no quotes, and may yet be meant as a field
	constant bool
	isDay    bool // it is date(x)
	isText   bool // || has made it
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

// conjuncts appends the terms that together say what t does.
func (t term) conjuncts(all []term) []term {
	if t.parts == nil {
		return append(all, t)
	}
	for _, part := range t.parts {
		all = part.conjuncts(all)
	}
	return all
}

func (p *parser) where() (all condition.All, bounds []bound, err error) {
	start := p.peek()
	p.noCalls = "WHERE judges one record at one time, so it cannot hold %s; to select by a result, use HAVING"
	whole, err := p.or()
	if err != nil {
		return nil, nil, err
	}
	if err := p.spend(start, whole.tree); err != nil {
		return nil, nil, err
	}
	return p.split(start, asTest(whole).conjuncts(nil))
}

// split makes conditions of some terms, and bounds of those that choose the window.
func (p *parser) split(start token, terms []term) (all condition.All, bounds []bound, err error) {
	var tests []term
	for _, t := range terms {
		if b, isBound := boundOf(t.tree); isBound && !p.scope.isDerived {
			bounds = append(bounds, b)
		} else if len(tests) < mostListed {
			tests = append(tests, t)
		} else { // too many for an argument each
			tests[len(tests)-1] = binary(tests[len(tests)-1], "&&", t)
		}
	}
	for _, t := range tests {
		if t.shorthand == nil {
			if t.shorthand, err = condition.FromTree(runnable(t.tree)); err != nil {
				return nil, nil, p.fail(start, "%v", err)
			}
		}
		all = append(all, t.shorthand)
	}
	return all, bounds, nil
}

func (p *parser) or() (term, error) {
	left, err := p.and()
	for err == nil && p.accept("OR") {
		var right term
		right, err = p.and()
		left = binary(asTest(left), "||", asTest(right))
	}
	return left, err
}

func (p *parser) and() (term, error) {
	left, err := p.not()
	for err == nil && p.accept("AND") {
		var right term
		right, err = p.not()
		left = both(asTest(left), asTest(right))
	}
	return left, err
}

// asTest makes 0 false where a field stands for a condition. In an expression, only false and null are.
func asTest(t term) term {
	if t.path != "" {
		return applied("bool", t)
	}
	return t
}

func both(left, right term) term {
	return term{tree: binary(left, "&&", right).tree, parts: []term{left, right}}
}

func (p *parser) not() (term, error) {
	if !p.accept("NOT") {
		return p.comparison()
	}
	t, err := p.nested(p.not)
	return negated(asTest(t)), err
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
			right, err = p.comparand(left.tree)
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
	case is && p.accept("DISTINCT"):
		if err = p.expect("FROM"); err == nil {
			right, err = p.sum(false)
		}
		t, not = binary(left, "==", right), !not
	case is && p.peek().is("TRUE", "FALSE"):
		t = binary(left, "==", constantTerm(strings.ToLower(p.next().text)))
	case is:
		t, err = binary(left, "==", null), p.expect("NULL")
	case p.accept("IN"):
		t, err = p.in(left)
	case p.accept("LIKE"):
		t, err = p.like(left, "(?s)")
	case p.accept("ILIKE"):
		t, err = p.like(left, "(?is)")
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
		t.shorthand, err = condition.FromWord(left.path, right.word, not, right.bare)
	}
	return t, err
}

// isName reports whether text can stand in PATH=word as it is.
func isName(text string) bool {
	return text != "" && stream.BareNameLen(strings.ReplaceAll(text, ".", "_")) == len(text)
}

// comparand reads what follows left and =, or a member of IN. There a word by itself
// is text, as in the paper's type=queue, unless the records show it to be a field.
func (p *parser) comparand(left *node) (term, error) {
	t := p.peek()
	isField, settled := p.scope.isField[t.offset]
	if t.kind == quotedToken && (p.wordsAreFields || p.scope.column(t.text) != nil) {
		return p.sum(false)
	}
	isField = isField || p.wordsAreFields || p.scope.isColumn(t.text)
	if isField || t.kind != wordToken || isConstant(t) || t.is(reserved...) || p.named(t) != nil || p.tokens[1].is(operators...) || p.isKeywordForm() {
		return p.sum(true)
	}
	if left != nil {
		p.words = append(p.words, bareWord{t, left})
	}
	word := textTerm(p.next().text)
	word.bare = !settled
	return word, nil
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
	if p.peek().is("SELECT", "WITH") {
		return left, p.lacks(p.peek(), lackingSubquery)
	}
	member := func() (term, error) { return p.comparand(nil) }
	if left.constant {
		member = func() (term, error) { return p.sum(false) }
	}
	members, err := list(p, func() (term, error) { return p.nested(member) })
	if err != nil {
		return left, err
	}
	return binary(left, "in", listTerm(members...)), p.expect(")")
}

func (p *parser) like(left term, flags string) (term, error) {
	t := p.next()
	if t.kind != stringToken && t.kind != quotedToken || p.peek().is("||") {
		return left, p.fail(t, "expected one pattern in quotes, such as 'node%%'")
	}
	wildcards := strings.NewReplacer(`\\\\`, `\\`, `\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")
	pattern := "^" + wildcards.Replace(regexp.QuoteMeta(t.text)) + "$"
	pattern = strings.TrimSuffix(strings.TrimPrefix(pattern, "^.*"), ".*$") // a search is quicker than these
	return binary(left, "matches", textTerm(flags+pattern)), nil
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
	return both(binary(left, ">=", least), binary(left, "<=", most)), err
}
