package sql

import (
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// The budget of a query, which docs/sql.md states.
const (
	mostDepth = 200
	mostParts = 20_000
	// mostListed bounds what becomes an argument of its own: the columns, the keys, and so on.
	mostListed = 1000
	// mostNameBytes bounds a path, a name or a bare word.
	mostNameBytes = 1000
)

// nested reads something that is one level deeper.
func (p *parser) nested(read func() (term, error)) (term, error) {
	if p.depth == mostDepth {
		return term{}, p.fail(p.peek(), "this is nested deeper than the limit of %d levels of parentheses, functions, NOT and minus signs; flatten it", mostDepth)
	}
	p.depth++
	t, err := read()
	p.depth--
	return t, err
}

// spend charges a tree to the budget. BETWEEN and a column's name repeat a part
// of the query, so a tree can be far larger than its text.
func (p *parser) spend(start token, tree *node) error {
	within := func() bool { return p.parts <= mostParts && p.bytes <= plan.MaxText }
	visit(tree, func(n *node) bool {
		p.parts, p.bytes = p.parts+1, p.bytes+len(n.Text)
		return within()
	})
	if !within() {
		return p.fail(start, "this takes the query past its limit of %d parts or %d MiB; for a long list of values, ingest them as a class and JOIN it", mostParts, plan.MaxText>>20)
	}
	return nil
}

// listed counts one more of some things that a query can have only so many of.
func (p *parser) listed(at token, things string) error {
	if p.counts[things]++; p.counts[things] > mostListed {
		return p.fail(at, "a query can have at most %d %s; ask for them in several queries", mostListed, things)
	}
	return nil
}
