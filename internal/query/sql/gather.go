package sql

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/expression"
)

// gather adds to needed the items that are no columns.
func (c *compiler) gather(sort string) error {
	if sort != "" && c.keys != nil {
		return c.failAt("ORDER", "ORDER BY orders the whole table and --sort ranks the records of one time; use one of them")
	}
	if err := c.chooseSort(sort); err != nil {
		return err
	}
	if c.outer != nil && c.limit == "" && c.offset == "" && c.distinctOn == nil { // a table has no order
		c.keys = nil
	}
	var keys []key
	for _, k := range c.keys {
		if k.nullsFirst && !isOfStream(pathOf(k.tree)) {
			isNull := binary(term{tree: k.tree}, "==", null).tree
			keys = append(keys, key{item: &item{start: k.start, tree: isNull}, descending: true})
		}
		keys = append(keys, k)
	}
	c.keys = keys
	c.needed = c.allItems()
	return c.chooseDistinct()
}

func (c *compiler) allItems() []*item {
	all := slices.Clone(c.items)
	for _, k := range c.keys {
		all = append(all, k.item)
	}
	return present(append(append(all, c.sortBy, c.having, c.qualify), c.distinctOn...))
}

// present returns each of the items once, and none that is nil.
func present(items []*item) []*item {
	return slices.DeleteFunc(distinct(items), func(it *item) bool { return it == nil })
}

// chooseDistinct makes DISTINCT a GROUP BY if it can, since psi needs memory only for the groups.
func (c *compiler) chooseDistinct() error {
	isOverTime := c.spans != "" || c.byTime || c.inner != nil && c.inner.shape.isSeries()
	switch {
	case !c.isDistinct:
	case c.star:
		return c.failAt("*", "DISTINCT needs its columns named")
	case isOverTime || len(c.groups) > 0 || slices.ContainsFunc(c.needed, func(it *item) bool { return hasCalls(it.tree) || readsTime(it) }):
		c.distinctOn = c.items
	default:
		c.groups = asGroups(c.items)
	}
	return nil
}

func (c *compiler) chooseSort(sort string) error {
	if i := slices.IndexFunc(c.items, func(it *item) bool { return it.heading == sort }); i >= 0 {
		c.sortBy = c.items[i]
	} else if sort != "" {
		p, err := newParser(sort, c.scope)
		if err != nil {
			return err
		}
		if c.sortBy, err = p.item(); err != nil {
			return err
		}
		if p.peek().kind != endToken {
			return p.fail(p.peek(), "--sort takes one column; --reverse turns the ranking around")
		}
	}
	return nil
}

// reducers returns those of phi and psi that the query needs, in the order that its nesting asks for.
func (c *compiler) reducers() (order []string, err error) {
	overTime, overRecords := c.spans != "", len(c.groups) > 0
	for _, it := range c.needed {
		overTime, overRecords = overTime || uses(it.tree, "phi"), overRecords || uses(it.tree, "psi")
		visit(it.tree, func(n *node) bool {
			outer := callOf(n).operator
			inner := map[string]string{"phi": "psi", "psi": "phi"}[outer]
			if inner != "" && uses(n, inner) {
				if order != nil && order[0] != inner {
					err = c.fail(it, "one query cannot nest its functions both ways, as sSUM(tMAX(x)) and tMAX(sSUM(x)) do; run two")
				}
				order = []string{inner, outer}
			}
			return inner == ""
		})
		if err != nil {
			return nil, err
		}
	}
	if c.star && (overRecords || slices.ContainsFunc(c.needed, func(it *item) bool { return reduces(it.tree) })) {
		return nil, c.failAt("*", "a summary needs its columns named, as in SELECT owner, COUNT(*) GROUP BY owner")
	}
	if order == nil && overTime {
		order = append(order, "phi")
	}
	if len(order) < 2 && overRecords {
		order = append(order, "psi")
	}
	return order, nil
}

// A shape tells where in a stream the rows of a table are.
type shape uint8

const (
	oneTable    shape = iota // the records of its one instant or span
	finalTable               // the records at its end, as after epsilon and lambda
	spanRows                 // each record in each span
	versionRows              // each version of each record
)

func (s shape) isSeries() bool { return s >= spanRows }

func isTime(it *item) bool    { return isOfStream(pathOf(it.tree)) }
func readsTime(it *item) bool { return holds(it.tree, pathNode(expression.TimePath)) }

func (c *compiler) hasWindows() bool {
	return slices.ContainsFunc(c.needed, func(it *item) bool { return uses(it.tree, "omega") })
}

// chooseShape finds where the query's rows will be.
func (c *compiler) chooseShape(reducers []string) error {
	if c.inner != nil {
		c.shape = c.inner.shape
	} else if c.operator != "" {
		c.shape = finalTable
	}
	overTime, testsTime := slices.Contains(reducers, "phi"), slices.ContainsFunc(c.tests(), readsTime)
	switch {
	case c.shape == finalTable && (overTime || c.window.moment != ""):
		return c.failAt("FROM", "CHANGES and LIVES are plain tables, with no spans, moment or functions over time; use their columns, as in GROUP BY date_trunc('day', time)")
	case c.shape == finalTable && (testsTime || slices.ContainsFunc(slices.Concat(c.needed, c.groups), readsTime)):
		return c.failAt("FROM", "a life has no one time; use life.start or life.end")
	case c.inner != nil && c.shape != spanRows && testsTime:
		return c.failAt("WHERE", "this test of time belongs in the subquery")
	case overTime && c.spans != "":
		c.shape = spanRows
	case overTime:
		c.shape = oneTable
	case c.isOfClasses():
		return c.chooseMoment(reducers, testsTime)
	case c.shape.isSeries() && reducers != nil && !c.byTime:
		return c.failAt("FROM", "this subquery has rows for many times; add GROUP BY time, or reduce them over time, as in tMAX(SUM(x)) or SUM(tMAX(x))")
	}
	return nil
}

// chooseMoment keeps a summary, a subquery or an ordered table from having a row for
// each change, where nothing tells those rows apart. It is then about now, as in SQL.
func (c *compiler) chooseMoment(reducers []string, testsTime bool) error {
	hasTime := c.byTime || slices.ContainsFunc(c.needed, func(it *item) bool { return isTime(it) || uses(it.tree, "omega") && readsTime(it) })
	comparesRows := c.keys != nil && !c.star || c.offset != "" || c.distinctOn != nil || c.hasWindows() || c.outer != nil && !testsTime
	switch {
	case c.window.moment != "", !hasTime && (c.isFollowed || c.options.Last && c.outer == nil):
	case hasTime, reducers == nil && (!comparesRows || c.window != window{} || slices.ContainsFunc(c.needed, readsTime)):
		c.shape = versionRows
	case slices.ContainsFunc(c.groups, readsTime):
		return c.failAt("GROUP", "a group for each period needs a function over time, as in SELECT time, tMAX(SUM(x)) BY SPANS OF 1 DAY, or FROM CHANGES(class)")
	case c.window != window{}:
		return c.fail(c.items[0], "in a window, a summary of the records has a value at each instant; select time too, or reduce it over time, as in tMAX(SUM(x)) or SUM(tMAX(x))")
	default:
		c.window.moment = "now"
	}
	return nil
}
