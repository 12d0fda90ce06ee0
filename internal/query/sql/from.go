package sql

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/operator"
)

// A statement is a query that has not been parsed yet, with those of WITH that it can name.
type statement struct {
	name    string
	tokens  []token // the last is an endToken
	earlier []*statement
}

// A from is what a query reads: classes, CHANGES or LIVES of one, or another query.
type from struct {
	classes []string
	// operator is epsilon or lambda, and paths are what it compares.
	operator string
	paths    []string
	subquery *statement
	// aliases has the class for each other name. That of a subquery or of unnest is "".
	aliases map[string]string
	unnest  *item
}

func (f *from) isOfClasses() bool { return f.operator == "" && f.subquery == nil }

// with reads the queries that WITH names.
func (p *parser) with() error {
	if p.peek().is("RECURSIVE") {
		return p.lacks(p.peek(), "WITH RECURSIVE")
	}
	_, err := list(p, func() (*statement, error) {
		name := p.next()
		if err := p.listed(name, "queries in WITH"); err != nil {
			return nil, err
		}
		if p.peek().is("(") {
			return nil, p.lacks(p.peek(), "list of columns in WITH; name them with AS in its SELECT")
		}
		if err := p.expect("AS"); err != nil {
			return nil, err
		}
		p.accept("MATERIALIZED")
		s, err := p.subquery()
		if err == nil {
			s.name, p.tables = name.text, append(slices.Clip(p.tables), s)
		}
		return s, err
	})
	return err
}

// subquery passes over a query in parentheses.
func (p *parser) subquery() (*statement, error) {
	if !p.peek().is("(") {
		return nil, p.expect("(")
	}
	end := closing(p.tokens)
	s := &statement{tokens: append(slices.Clone(p.tokens[1:end]), token{offset: p.tokens[end].offset}), earlier: p.tables}
	p.tokens = p.tokens[end:]
	return s, p.expect(")")
}

// table returns the query of WITH that a token names, or nil.
func (p *parser) table(name token) *statement {
	for _, s := range slices.Backward(p.tables) {
		if name.isName() && strings.EqualFold(s.name, name.text) {
			return s
		}
	}
	return nil
}

// fromTable reads one of the things that FROM lists.
func (p *parser) fromTable(f *from) (err error) {
	t, class := p.peek(), ""
	isCall := t.kind == wordToken && p.tokens[1].is("(")
	isDerived := isCall || t.is("(") || p.table(t) != nil
	switch {
	case t.is("LATERAL") && p.tokens[1].is("UNNEST"), isCall && t.is("UNNEST"):
		return p.unnestTable(f)
	case !f.isOfClasses() || isDerived && f.classes != nil:
		return p.lacks(t, lackingProduct)
	case isCall && t.is("CHANGES", "LIVES"):
		class, err = p.history(f)
	case isCall:
		return p.lacks(t, "table function "+t.text)
	case t.is("("):
		f.subquery, err = p.subquery()
	case isDerived:
		f.subquery = p.table(p.next())
		f.alias(t.text, "")
	default:
		class, err = p.class()
		f.classes = append(f.classes, class)
	}
	if name, found := p.alias(); found && err == nil {
		f.alias(name.text, class)
	}
	return err
}

func (f *from) alias(name, class string) {
	if f.aliases == nil {
		f.aliases = map[string]string{}
	}
	f.aliases[strings.ToLower(name)] = class
}

// alias reads a name, with or without AS, if one comes next.
func (p *parser) alias() (name token, found bool) {
	t := p.peek()
	switch {
	case p.isAsOf():
		return t, false
	case p.accept("AS"):
	case !t.isName() || t.is(keywords...) || t.kind == wordToken && lackingClauses[strings.ToUpper(t.text)] != "":
		return t, false
	}
	return p.next(), true
}

func (p *parser) isAsOf() bool {
	return p.peek().is("AS") && p.tokens[1].is("OF") && (p.tokens[2].kind == stringToken || p.tokens[2].kind == wordToken && !p.tokens[2].is(keywords...))
}

// history reads CHANGES(class, path, …) or LIVES(class, path, …).
func (p *parser) history(f *from) (class string, err error) {
	f.operator = "lambda"
	if p.next().is("CHANGES") {
		f.operator = "epsilon"
	}
	p.next()
	if class, err = p.class(); err != nil {
		return "", err
	}
	f.classes = []string{class}
	if p.accept(",") {
		outer := p.scope
		p.scope.columns = nil // these paths are the record's
		f.paths, err = list(p, p.attribute)
		p.scope = outer
	}
	if err != nil {
		return "", err
	}
	return class, p.expect(")")
}

// changeColumns are the fields of what epsilon writes.
var changeColumns = []column{
	{"time", `["time"]`}, {"change", "change"}, {"key", keyField}, {"path", "path"},
	{"old", "old"}, {"new", "new"}, {"diff", "diff"}, {"first", "first"}, {"gap", "gap"},
}

// unnestTable reads unnest(list) AS name, or AS table(name).
func (p *parser) unnestTable(f *from) error {
	p.accept("LATERAL")
	start := p.next()
	if f.unnest != nil {
		return p.lacks(start, "second unnest in one query; use WITH")
	}
	p.noCalls = "unnest comes before any function, so it cannot hold %s"
	elements, err := p.after("(")
	if err == nil {
		err = p.expect(")")
	}
	if err != nil {
		return err
	}
	name, found := p.alias()
	if found && p.accept("(") {
		f.alias(name.text, "")
		name, err = p.next(), p.expect(")")
	}
	if !found || !name.isName() {
		return p.fail(name, "expected a name for the elements, as in unnest(tags) AS tag")
	}
	f.unnest = &item{start: start, tree: elements.tree, heading: name.text}
	if err != nil {
		return err
	}
	return p.spend(start, elements.tree)
}

// unnestColumn reads the inside of an unnest in SELECT.
func (p *parser) unnestColumn(name token) (term, error) {
	if p.noCalls != "" || p.noWindows || len(p.inside) > 0 || p.unnested != nil {
		return term{}, p.fail(name, "a query takes one unnest, as a column or as in FROM class, unnest(tags) AS tag")
	}
	elements, err := p.operand(p.attribute)
	if err != nil {
		return elements, err
	}
	p.unnested = &item{start: name, tree: elements.tree}
	return term{tree: call{"pi", "unnest"}.node(elements.tree)}, nil
}

// addUnnest makes a record of each element of a list, with the element in the named field.
func (c *compiler) addUnnest(elements *item, name string) error {
	formula, err := c.formula(elements, name, elements.tree)
	c.pipeline = append(c.pipeline, operator.Call{Name: "pi"}.WithSwitch("keep").With("unnest", formula))
	return err
}

// unnestColumns adds the stage for an unnest in SELECT.
func (c *compiler) unnestColumns(reducers []string) error {
	if c.unnested == nil {
		return nil
	}
	if reducers != nil || c.hasWindows() {
		return c.fail(c.unnested, "beside a function over rows, unnest belongs in FROM, as in FROM class, unnest(tags) AS tag")
	}
	name := pathNode(c.freshName())
	for _, it := range c.needed {
		it.tree = replaced(it.tree, call{"pi", "unnest"}.node(c.unnested.tree), name)
	}
	return c.addUnnest(c.unnested, name.Text)
}

// keepKeys has fields stand in for the record's key and id, if a join or unnest is going to add to them.
func (c *compiler) keepKeys() {
	if c.unnest == nil && c.unnested == nil && (c.join == nil || c.join.using != nil) {
		return
	}
	for _, part := range []string{"@key", "@id"} {
		isPart := func(t token) bool {
			return t.is(part) || part == "@key" && (t.is("key") || strings.HasSuffix(t.text, ".key"))
		}
		if !slices.ContainsFunc(c.statement.tokens, isPart) {
			continue
		}
		name, value := c.freshName(), term{tree: pathNode(part)}
		if c.join != nil { // chi would copy the partner's
			value = choice(binary(term{tree: pathNode("@class")}, "==", textTerm(c.scope.partner)), null, value)
		}
		c.keyCopies, c.scope.keyParts[part] = append(c.keyCopies, name+"="+value.tree.String()), name
	}
}
