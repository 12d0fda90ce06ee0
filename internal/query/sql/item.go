package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
)

// An item is a value that each row has: a column of SELECT, a key of ORDER BY, or the condition of HAVING.
type item struct {
	start token
	// tree gives the value from the records at the pipeline's end, and so changes as stages are added.
	tree *node
	// heading is the name of the column.
	heading string
	aliased bool
}

// A key is one of ORDER BY.
type key struct {
	*item
	descending, nullsFirst bool
}

// isLoneName reports whether a name comes next, with nothing that joins it to more.
// Such a name may be a path even if it looks like a constant, as the field 2020 does.
func (p *parser) isLoneName() bool {
	t := p.peek()
	return t.isName() && !t.is("NOT") && !p.isKeywordForm() && !p.tokens[1].is(operators...) &&
		!p.tokens[1].is("=", "!=", "<>", "==", "<", "<=", ">", ">=", "IS", "IN", "LIKE", "ILIKE", "BETWEEN", "NOT", "AND", "OR")
}

// operand reads a lone name with the given function, or else an expression.
func (p *parser) operand(path func() (string, error)) (term, error) {
	start := p.peek()
	if p.isLoneName() && p.named(start) == nil && (!isConstant(start) || p.scope.mayHave(start.text)) {
		text, err := path()
		return term{tree: pathNode(text)}, err
	}
	t, err := p.or()
	isNamed := p.peek().is("AS") || p.peek().isName() && !p.peek().is(keywords...) && !p.peek().is("NULLS")
	isReduced := p.peek().is(")") && isConstant(start)
	if err == nil && t.constant && !isNamed && !isReduced {
		err = p.fail(start, `expected a path, but this is a constant; a field's name goes in "double quotes", and a constant column needs AS`)
	}
	return t, err
}

// value reads an item without AS.
func (p *parser) value(path func() (string, error)) (*item, error) {
	tokens := p.tokens
	t, err := p.operand(path)
	if err != nil {
		return nil, err
	}
	it := &item{start: tokens[0], tree: t.tree}
	if err := p.spend(it.start, it.tree); err != nil {
		return nil, err
	}
	var plain bool
	if heading := p.scope.headingOf(pathOf(it.tree)); heading != "" {
		it.heading = heading
	} else if it.heading, plain = resultName(it.tree); !plain {
		it.heading = p.spelling(tokens[:len(tokens)-len(p.tokens)])
	} else if it.start.kind == wordToken && strings.EqualFold(it.heading, "@"+it.start.text) {
		it.heading = it.heading[1:] // key or time
	} else if typed := strings.ToUpper(it.start.text); standardForms[typed] != "" && shownName(standardForms[typed]) != typed && callOf(it.tree).operator != "" {
		it.heading = strings.TrimSuffix(it.heading, standardForms[typed]) + typed
	}
	return it, nil
}

// resultName returns what phi and psi call a path with nothing but their functions around it.
func resultName(n *node) (name string, plain bool) {
	c := callOf(n)
	switch {
	case c == call{}:
		return n.Text, n.Kind == expression.Path
	case c.operator != "phi" && c.operator != "psi":
		return "", false
	case len(n.Args) == 0:
		return c.function, true
	}
	name, plain = resultName(n.Args[0])
	return name + "." + shownName(c.function), plain
}

// spelling returns tokens as they were typed, with one space for each gap.
func (p *parser) spelling(tokens []token) string {
	var text strings.Builder
	for i, t := range tokens {
		if i > 0 && t.offset > tokens[i-1].end {
			text.WriteByte(' ')
		}
		text.WriteString(p.source[t.offset:t.end])
	}
	return text.String()
}

func (p *parser) item() (*item, error) {
	if err := p.listed(p.peek(), "columns"); err != nil {
		return nil, err
	}
	it, err := p.value(p.path)
	if err != nil {
		return nil, err
	}
	name, found := p.alias()
	switch {
	case !found:
		return it, p.checkHeading(it)
	case name.kind == endToken || name.kind == symbolToken || name.text == "" || name.is(reserved...):
		return nil, p.fail(name, "expected a name for the column")
	case isOfStream(pathOf(it.tree)):
		return nil, p.fail(name, "the column %s cannot be renamed", it.heading)
	case len(name.text) > mostNameBytes:
		return nil, p.fail(name, longName, mostNameBytes)
	case name.text == it.heading && it.isPlain():
	case name.text == "time" || name.text == "key" || name.text[0] == '@' || strings.Contains(name.text, "["):
		return nil, p.fail(name, "a column's name cannot be time or key, start with @ or hold [; choose another")
	default:
		it.heading, it.aliased = name.text, true
	}
	return it, nil
}

// isPlain reports whether the item has no arithmetic in it.
func (it *item) isPlain() bool {
	_, plain := resultName(it.tree)
	return plain
}

// checkHeading refuses a computed column whose text nu would not find a field by.
func (p *parser) checkHeading(it *item) error {
	if it.isPlain() || len(it.heading) <= mostNameBytes && slices.Contains(firstNames(it.heading), it.heading) {
		return nil
	}
	return p.fail(it.start, "this column needs a name; add AS and one")
}

// named returns the column that a token names, in the clauses where it can.
func (p *parser) named(t token) *item {
	if !t.isName() || isConstant(t) || t.is(reserved...) || p.tokens[1].is("(") {
		return nil
	}
	if it := p.names[fold(t.text, slices.Collect(maps.Keys(p.names)))]; it != nil && !isOfStream(pathOf(it.tree)) && t.text != "key" { // key and time mean what they always do
		return it
	}
	return nil
}

// columns reads what follows SELECT.
func (p *parser) columns(q *query) (err error) {
	q.isDistinct = p.accept("DISTINCT")
	if q.isDistinct && p.peek().is("ON") && p.tokens[1].is("(") {
		p.tokens, q.isDistinct = p.tokens[2:], false
		if q.distinctOn, err = list(p, func() (*item, error) { return p.value(p.path) }); err != nil {
			return err
		}
		if err := p.expect(")"); err != nil {
			return err
		}
	}
	p.names = map[string]*item{}
	for more := true; more; more = p.accept(",") {
		if start := p.peek(); p.accept("*", ".*") {
			if start.is(".*") && p.scope.partner != "" {
				return p.lacks(start, "class.* in a JOIN; name the columns, or write *")
			}
			q.offsets["*"], q.star = start.offset, !p.scope.listsColumns
			for _, c := range p.scope.columns {
				if !q.star {
					q.items = append(q.items, &item{start: start, tree: pathNode(c.path), heading: c.heading})
				}
			}
			continue
		}
		it, err := p.item()
		if err != nil {
			return err
		}
		q.items = append(q.items, it)
		if it.aliased && (p.scope.fields != nil || p.scope.isClosed) && !p.scope.has(it.heading) { // so a later column can use the name
			p.names[it.heading] = it
		}
	}
	return nil
}

// test reads the condition of HAVING or QUALIFY.
func (p *parser) test() (*item, error) {
	start := p.peek()
	t, err := p.or()
	if err != nil {
		return nil, err
	}
	return &item{start: start, tree: t.tree}, p.spend(start, t.tree)
}
