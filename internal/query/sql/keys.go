package sql

import (
	"slices"
	"strconv"
	"strings"
)

// position returns the number that comes next, if it stands alone and is whole.
func (p *parser) position() (n int, found bool) {
	n, err := strconv.Atoi(p.peek().text)
	return n, err == nil && p.peek().kind == wordToken && p.isLoneName()
}

// group reads a key of GROUP BY. It leaves a lone name as a path, for groupByNames.
func (p *parser) group(q *query) (*item, error) {
	start := p.peek()
	if err := p.listed(start, "keys in GROUP BY"); err != nil {
		return nil, err
	}
	if n, found := p.position(); found && n >= 1 && n <= len(q.items) && p.columnNames[start.text] == nil {
		if it := q.items[n-1]; !hasCalls(it.tree) {
			return &item{start: p.next(), tree: it.tree, aliased: true}, p.spend(start, it.tree)
		}
	}
	p.noCalls = "GROUP BY forms the groups before any function, so it cannot hold %s"
	return p.value(p.path)
}

// keys reads what follows ORDER BY.
func (p *parser) keys(q *query) (keys []key, err error) {
	if !p.acceptAll() {
		return list(p, func() (key, error) { return p.key(q) })
	}
	if q.star && !p.scope.isPending {
		return nil, p.fail(p.peek(), "ORDER BY ALL needs the columns named")
	}
	k, err := p.direction(nil)
	for _, k.item = range q.items {
		keys = append(keys, k)
	}
	return keys, err
}

// acceptAll takes the ALL of GROUP BY ALL or ORDER BY ALL.
func (p *parser) acceptAll() bool {
	return p.peek().is("ALL") && p.isLoneName() && !p.tokens[1].is(",") && p.accept("ALL")
}

func (p *parser) key(q *query) (key, error) {
	it, err := p.keyItem(q)
	if err != nil {
		return key{}, err
	}
	return p.direction(it)
}

// direction reads what may follow a key of ORDER BY.
func (p *parser) direction(it *item) (k key, err error) {
	k.item = it
	k.descending = !p.accept("ASC") && p.accept("DESC")
	if p.accept("NULLS") {
		if k.nullsFirst = p.accept("FIRST"); !k.nullsFirst && !p.accept("LAST") {
			return k, p.fail(p.peek(), "expected FIRST or LAST")
		}
	}
	return k, nil
}

func (p *parser) keyItem(q *query) (*item, error) {
	start := p.peek()
	if err := p.listed(start, "keys in ORDER BY"); err != nil {
		return nil, err
	}
	if n, found := p.position(); found {
		if q.star && p.scope.isPending { // * may yet stand for a subquery's columns
			return p.value(p.path)
		}
		if n < 1 || q.star || n > len(q.items) {
			return nil, p.fail(start, `SELECT names no column at this position; write a field that is named like a number in "double quotes"`)
		}
		p.next()
		return q.items[n-1], p.spend(start, q.items[n-1].tree)
	}
	if p.isLoneName() {
		if it := p.named(start); it != nil {
			p.next()
			return it, p.spend(start, it.tree)
		}
	}
	it, err := p.value(p.path)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(q.items, func(column *item) bool { return column.tree.Equal(it.tree) }); i >= 0 {
		return q.items[i], nil
	}
	return it, nil
}

// groups reads what follows GROUP BY.
func (p *parser) groups(q *query) ([]*item, error) {
	if p.acceptAll() {
		return asGroups(q.items), nil
	}
	return list(p, func() (*item, error) { return p.group(q) })
}

// asGroups returns a key of GROUP BY for each item that calls no operator.
func asGroups(items []*item) (groups []*item) {
	for _, it := range items {
		if !hasCalls(it.tree) {
			groups = append(groups, &item{start: it.start, tree: it.tree, aliased: true})
		}
	}
	return groups
}

// groupByNames lets GROUP BY use the name that AS gave a column. As in SQL, a path comes
// before a name that is made from it: lower(x) AS x leaves GROUP BY x as it is.
func (p *parser) groupByNames(q *query) error {
	for _, it := range q.items {
		name := pathNode(fieldNamed(it.heading))
		if it.aliased && uses(it.tree, "phi") && !uses(it.tree, "psi") && slices.ContainsFunc(q.groups, func(group *item) bool { return group.tree.Equal(name) }) {
			return p.fail(it.start, "GROUP BY forms the groups before any function over time; compute this column in a subquery, and group that")
		}
		if !it.aliased || hasCalls(it.tree) {
			continue
		}
		i := slices.IndexFunc(q.groups, func(group *item) bool {
			path := pathOf(group.tree)
			return !group.aliased && (path == name.Text || strings.EqualFold(path, name.Text) && !slices.Contains(p.scope.fields, path))
		})
		if i >= 0 && !holds(it.tree, name) && !slices.ContainsFunc(q.groups, func(group *item) bool { return group.tree.Equal(it.tree) }) {
			q.groups[i].tree, q.groups[i].aliased = it.tree, true
			if err := p.spend(q.groups[i].start, it.tree); err != nil {
				return err
			}
		}
	}
	return nil
}
