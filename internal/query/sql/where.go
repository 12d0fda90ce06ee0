package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/stream"
)

// A term is part of a WHERE clause, spelled as one of sigma's expressions.
type term struct {
	text     string
	path     string // if it is nothing but a path
	word     string // if it is text that only a string can equal
	constant bool
	// conditions are arguments of sigma that together say the same, if there is a plainer way than text.
	conditions []string
}

func (t term) arguments() []string {
	if t.conditions == nil {
		return []string{t.text}
	}
	return t.conditions
}

// where returns sigma's arguments.
func (p *parser) where() ([]string, error) {
	start := p.peek()
	t, err := p.or()
	if err != nil {
		return nil, err
	}
	if _, err := expression.Compile(t.text, 0); err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return nil, p.fail(start, "%s", reason)
	}
	return t.arguments(), nil
}

func (p *parser) or() (term, error) {
	left, err := p.and()
	for err == nil && p.accept("OR") {
		var right term
		right, err = p.and()
		left = term{text: left.text + " || " + right.text}
	}
	return left, err
}

func (p *parser) and() (term, error) {
	left, err := p.not()
	for err == nil && p.accept("AND") {
		var right term
		right, err = p.not()
		left = term{text: left.text + " && " + right.text, conditions: slices.Concat(left.arguments(), right.arguments())}
	}
	return left, err
}

func (p *parser) not() (term, error) {
	if !p.accept("NOT") {
		return p.comparison()
	}
	t, err := p.not()
	return negated(t), err
}

// negated avoids !=, with which sigma would compare numbers as text.
func negated(t term) term { return term{text: "!(" + t.text + ")"} }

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
		return equality(left, right, symbol.text != "="), err
	case p.accept("==", "<", "<=", ">", ">="):
		right, err = p.sum(!left.constant)
		return term{text: left.text + " " + symbol.text + " " + right.text}, err
	}
	is := p.accept("IS")
	not := p.accept("NOT")
	switch {
	case is:
		t, err = term{text: left.text + " == null"}, p.expect("NULL")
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

func equality(left, right term, not bool) term {
	t, symbol := term{text: left.text + " == " + right.text}, "="
	if not {
		t, symbol = negated(t), "!="
	}
	if isName(left.path) && isName(right.word) {
		t.conditions = []string{left.path + symbol + right.word}
	}
	return t
}

// isName reports whether text can stand in PATH=word as it is.
func isName(text string) bool {
	return text != "" && stream.BareNameLen(strings.ReplaceAll(text, ".", "_")) == len(text)
}

// comparand reads what follows =, where a word by itself is text, as in the paper's type=queue.
func (p *parser) comparand() (term, error) {
	t := p.peek()
	if t.kind == wordToken && !isConstant(t) && !t.is(reserved...) && !p.tokens[1].is("(", "+", "-", "*", "/", "%") {
		return textTerm(p.next().text), nil
	}
	return p.sum(true)
}

func isConstant(t token) bool {
	return t.is("TRUE", "FALSE", "NULL") || t.kind == wordToken && jsontext.IsNumber([]byte(t.text))
}

func textTerm(text string) term {
	t := term{text: string(jsontext.Quote(text)), constant: true}
	if _, err := jsontext.Parse([]byte(text)); err != nil {
		t.word = text
	}
	return t
}

func joined(terms []term) string {
	texts := make([]string, len(terms))
	for i, t := range terms {
		texts[i] = t.text
	}
	return strings.Join(texts, ", ")
}

func (p *parser) in(left term) (term, error) {
	if !p.accept("(") {
		path, err := p.attribute()
		return term{text: left.text + " in " + inExpression(path)}, err
	}
	member := p.comparand
	if left.constant {
		member = func() (term, error) { return p.sum(false) }
	}
	members, err := list(p, member)
	if err != nil {
		return left, err
	}
	return term{text: left.text + " in [" + joined(members) + "]"}, p.expect(")")
}

func (p *parser) like(left term) (term, error) {
	t := p.next()
	if t.kind != stringToken && t.kind != quotedToken {
		return left, p.fail(t, "expected a pattern in quotes, such as 'node%%'")
	}
	wildcards := strings.NewReplacer(`\\\\`, `\\`, `\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")
	pattern := "(?s)^" + wildcards.Replace(regexp.QuoteMeta(t.text)) + "$"
	// Straight after matches, a string's escapes would be the regular expression's.
	return term{text: left.text + " matches (" + string(jsontext.Quote(pattern)) + ")"}, nil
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
	return term{text: left.text + " >= " + least.text + " && " + left.text + " <= " + most.text}, err
}

// sum reads arithmetic, whose precedence it leaves to sigma. On the right of a
// comparison, double quotes hold text, as in the paper; on the left, a name.
func (p *parser) sum(onRight bool) (term, error) {
	left, err := p.factor(onRight)
	for err == nil && p.peek().is("+", "-", "*", "/", "%") {
		symbol := p.next().text
		var right term
		right, err = p.factor(onRight)
		left = term{text: left.text + " " + symbol + " " + right.text, constant: left.constant && right.constant}
	}
	return left, err
}

var datePattern = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)

func (p *parser) factor(onRight bool) (term, error) {
	switch t := p.peek(); {
	case p.accept("-"):
		operand, err := p.factor(onRight)
		return term{text: "-" + operand.text, constant: operand.constant}, err
	case p.accept("("):
		inner, err := p.or()
		if err != nil {
			return inner, err
		}
		inner.text = "(" + inner.text + ")"
		return inner, p.expect(")")
	case t.kind == stringToken || t.kind == quotedToken && onRight || t.kind == wordToken && datePattern.MatchString(t.text):
		return textTerm(p.next().text), nil
	case isConstant(t):
		return term{text: strings.ToLower(p.next().text), constant: true}, nil
	case t.kind == wordToken && p.tokens[1].is("("):
		return p.function()
	case t.kind != wordToken && t.kind != quotedToken:
		return term{}, p.fail(t, "expected a path, a number or text in quotes")
	}
	path, err := p.attribute()
	return term{text: inExpression(path), path: path}, err
}

func (p *parser) function() (term, error) {
	name := p.next()
	if _, reduces := parseCall(name.text); reduces {
		return term{}, p.fail(name, "WHERE judges one record at one time, so it cannot hold %s; to select by a result, add a sigma to the pipeline that --explain prints", name.text)
	}
	if name.text == strings.ToUpper(name.text) {
		name.text = strings.ToLower(name.text)
	}
	p.next()
	args, err := list(p, func() (term, error) { return p.sum(false) })
	if err != nil {
		return term{}, err
	}
	return term{text: name.text + "(" + joined(args) + ")"}, p.expect(")")
}

// inExpression spells a path so that an expression cannot take it for a number, a keyword or a list.
func inExpression(path string) string {
	n := stream.BareNameLen(path)
	if n > 0 && (path[0] == '-' || path[0]-'0' <= 9 || slices.Contains([]string{"true", "false", "null", "nil", "not"}, path[:n])) {
		path = "[" + string(jsontext.Quote(path[:n])) + "]" + path[n:]
	}
	if strings.HasPrefix(path, "[") {
		return "(" + path + ")"
	}
	return path
}
