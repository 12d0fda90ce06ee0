package sql

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/expression"
)

// sum reads arithmetic. On the right of a comparison, double quotes hold text,
// as in the paper; on the left, they hold a name.
func (p *parser) sum(onRight bool) (term, error) {
	product := func() (term, error) {
		return p.chain(func() (term, error) { return p.typed(onRight) }, "*", "/", "%")
	}
	return p.chain(func() (term, error) { return p.chain(product, "+", "-") }, "||")
}

// operators can follow a value, and join it to more.
var operators = []string{"(", "+", "-", "*", "/", "%", "||", "::"}

// typed reads a factor, and the casts after it.
func (p *parser) typed(onRight bool) (term, error) {
	t, err := p.factor(onRight)
	for err == nil && p.accept("::") {
		t, err = p.converted(t, false)
	}
	return t, err
}

// joined is ||.
func joined(left, right term) term {
	asText := func(t term) term {
		if t.isText || t.tree.Kind == expression.String {
			return t
		}
		return applied("string", t)
	}
	return term{tree: binary(asText(left), "+", asText(right)).tree, isText: true}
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
		if symbol == "||" {
			left = joined(left, right)
			continue
		}
		if symbol == "+" {
			left, right = asNumber(left), asNumber(right)
		}
		inDays := symbol == "-" && left.isDay && right.isDay
		if inDays { // a day is text, and two of those have no difference
			left.tree, right.tree = expression.NewNode(expression.Call, "date", left.tree), expression.NewNode(expression.Call, "date", right.tree)
		}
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
		operand, err := p.nested(func() (term, error) { return p.typed(onRight) })
		return term{tree: expression.NewNode(expression.Unary, "-", operand.tree), constant: operand.constant}, err
	case t.is("(") && p.tokens[1].is("SELECT", "WITH"):
		return term{}, p.lacks(t, lackingSubquery)
	case p.isKeywordForm():
		return p.nested(p.keywordForm)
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
	at := p.peek()
	path, err := p.path()
	switch {
	case path == expression.TimePath:
		return term{tree: pathNode(path)}, nil
	case isOfStream(path):
		err = p.notOfRecord(at)
	}
	return term{tree: pathNode(path), path: path}, err
}

// isKeywordForm reports whether a value comes next that starts with a keyword. A field may have any of these names.
func (p *parser) isKeywordForm() bool {
	switch t := p.peek(); {
	case t.is("CASE"):
		return p.tokens[1].is("(") || p.tokens[1].isName() && !p.tokens[1].is(keywords...)
	case t.is("INTERVAL"):
		return p.tokens[1].kind == stringToken || isConstant(p.tokens[1])
	case t.is("DATE", "TIMESTAMP", "TIMESTAMPTZ"):
		return p.tokens[1].kind == stringToken
	default:
		return t.is("CURRENT_DATE", "CURRENT_TIMESTAMP")
	}
}

func (p *parser) keywordForm() (term, error) {
	switch t := p.next(); {
	case t.is("CASE"):
		return p.cases()
	case t.is("INTERVAL"):
		length, err := p.interval()
		return applied("duration", textTerm(length)), err
	case t.is("DATE"):
		return dayTerm(textTerm(p.next().text)), nil
	case t.is("CURRENT_DATE"):
		return dayTerm(p.now()), nil
	case t.is("CURRENT_TIMESTAMP"):
		return p.now(), nil
	}
	return applied("date", textTerm(p.next().text)), nil
}

// now is when the query started, in all its stages.
func (p *parser) now() term {
	return applied("date", textTerm(clock.Format(p.scope.now, time.UTC)))
}

// cases reads what follows CASE.
func (p *parser) cases() (subject term, err error) {
	if !p.peek().is("WHEN") {
		if subject, err = p.or(); err != nil {
			return subject, err
		}
	}
	var tests, results []term
	for len(tests) == 0 || p.peek().is("WHEN") {
		if len(tests) == mostListed {
			return subject, p.fail(p.peek(), "CASE takes at most %d WHENs; ingest them as a class and JOIN it", mostListed)
		}
		test, err := p.after("WHEN")
		if err != nil {
			return test, err
		}
		result, err := p.after("THEN")
		if err != nil {
			return result, err
		}
		if subject.tree != nil && test.constant && !test.tree.Equal(null.tree) {
			test = binary(subject, "==", test)
		} else if subject.tree != nil { // null is like nothing, not even null
			test = both(binary(subject, "==", test), binary(subject, "!=", null))
		}
		tests, results = append(tests, asTest(test)), append(results, result)
	}
	whole := null
	if p.peek().is("ELSE") {
		if whole, err = p.after("ELSE"); err != nil {
			return whole, err
		}
	}
	for i, test := range slices.Backward(tests) {
		whole = choice(test, results[i], whole)
	}
	return whole, p.expect("END")
}

// after reads a keyword and a value.
func (p *parser) after(keyword string) (term, error) {
	if err := p.expect(keyword); err != nil {
		return null, err
	}
	return p.or()
}

// interval reads 7 DAYS, '7' DAY or '1 day 2 hours', and returns it as the operators spell it.
func (p *parser) interval() (length string, err error) {
	t := p.next()
	words := strings.Fields(t.text)
	if len(words) == 1 {
		words = append(words, p.next().text)
	}
	for pair := range slices.Chunk(words, 2) {
		length += pair[0] + cmp.Or(unitOf(pair[len(pair)-1]), "?")
	}
	size, isNegative := strings.CutPrefix(length, "-")
	if _, err := clock.ParseDuration(size); err != nil || isNegative && len(words) > 2 {
		return "", p.fail(t, "expected a length of time above zero, such as INTERVAL '7 days'; the units are seconds to years, and days and longer ones are whole")
	}
	return length, nil
}

func unitOf(word string) string { return units[strings.TrimSuffix(strings.ToUpper(word), "S")] }

// extract reads the inside of EXTRACT(part FROM date).
func (p *parser) extract() (term, error) {
	part := p.next()
	date, err := p.after("FROM")
	return applied("date_part", textTerm(strings.ToLower(part.text)), date), err
}

// cast reads the inside of CAST(x AS type).
func (p *parser) cast(name token) (term, error) {
	x, err := p.or()
	if err == nil {
		err = p.expect("AS")
	}
	if err != nil {
		return x, err
	}
	return p.converted(x, name.is("TRY_CAST"))
}

// converted reads a type, and returns x as that. If lenient, what cannot be read is null, and no mistake.
func (p *parser) converted(x term, lenient bool) (term, error) {
	read := func(function string) term {
		if lenient {
			return binary(applied(function, x), "??", null)
		}
		return applied(function, x)
	}
	switch t := p.next(); {
	case t.is("INT", "INTEGER", "BIGINT", "SMALLINT", "TINYINT", "HUGEINT", "INT4", "INT8"):
		return applied("round", read("float")), nil
	case t.is("DECIMAL", "NUMERIC") && p.accept("("):
		p.next()
		scale := "0"
		if p.accept(",") && isConstant(p.peek()) {
			scale = p.next().text
		}
		return applied("round", read("float"), constantTerm(scale)), p.expect(")")
	case t.is("DOUBLE", "FLOAT", "FLOAT8", "REAL", "DECIMAL", "NUMERIC"):
		p.accept("PRECISION")
		return read("float"), nil
	case t.is("TEXT", "VARCHAR", "STRING") && !p.peek().is("("):
		return applied("string", x), nil
	case t.is("BOOL", "BOOLEAN"):
		return read("bool"), nil
	case t.is("TIMESTAMP", "TIMESTAMPTZ", "DATETIME"):
		return read("date"), nil
	case t.is("DATE") && lenient:
		return dayTerm(read("date")), nil
	case t.is("DATE"):
		return dayTerm(x), nil
	default:
		return x, p.lacks(t, "such type; there are INTEGER, DOUBLE, DECIMAL(p, s), TEXT, BOOLEAN, DATE and TIMESTAMP")
	}
}
