package sql

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/operator"
)

// print adds nu, after a pi if the columns' values are not yet under their headings.
func (c *compiler) print() error {
	columns := append(slices.Clone(c.items), c.sortBy)
	for _, k := range c.keys {
		columns = append(columns, k.item)
	}
	columns = present(columns)
	c.nameUnseen(columns)
	if err := c.rename(columns); err != nil {
		return err
	}
	nu := operator.Call{Name: "nu"}
	if c.shape == finalTable {
		nu = nu.WithSwitch("last")
	}
	for _, it := range c.items {
		if !c.star {
			nu.Args = append(nu.Args, it.heading)
		}
	}
	if c.sortBy != nil {
		nu = nu.With("sort", c.sortBy.heading)
	}
	for _, k := range c.keys {
		switch {
		case k.descending:
			nu = nu.With("order", k.heading+",DESC")
		case strings.Contains(k.heading, ","):
			nu = nu.With("order", k.heading+",ASC")
		default:
			nu = nu.With("order", k.heading)
		}
	}
	if c.limit != "" {
		nu = nu.With("limit", c.limit)
	}
	c.pipeline = append(c.pipeline, nu)
	return nil
}

// handOver ends a subquery, and notes where the query around it finds its columns.
func (c *compiler) handOver() error {
	if c.star {
		c.columns = slices.Clone(c.scope.columns)
	}
	for _, it := range c.items {
		c.columns = append(c.columns, column{it.heading, it.place()})
	}
	return c.rename(c.items)
}

// place returns the path of the item's value, once it is under its heading.
func (it *item) place() string {
	switch {
	case it.isInPlace():
		return pathOf(it.tree)
	case !it.aliased && strings.HasPrefix(it.heading, `["`) && it.isPlain():
		return it.heading
	}
	return fieldNamed(it.heading)
}

// isInPlace reports whether nu finds the item's value by its heading.
func (it *item) isInPlace() bool {
	return it.heading == pathOf(it.tree) && it.heading != "" || it.heading == "key" || it.heading == "time"
}

// nameUnseen names the keys of ORDER BY that are no columns, such that no column's name can hide them.
func (c *compiler) nameUnseen(columns []*item) {
	renames := !c.star && slices.ContainsFunc(c.items, func(it *item) bool { return !it.isInPlace() })
	for _, it := range columns[len(c.items):] {
		switch path := pathOf(it.tree); {
		case it == c.sortBy:
		case path == "" || renames && isOfValue(path):
			it.heading = c.freshName()
		default:
			it.heading = path
		}
	}
}

// rename adds the pi that print may need.
func (c *compiler) rename(columns []*item) error {
	var kept, renamed []*item
	named := map[string]*item{}
	for _, it := range columns {
		if other := named[it.heading]; other != nil && !other.tree.Equal(it.tree) {
			return c.fail(it, "two columns would be named %s; give one another name with AS", it.heading)
		}
		if named[it.heading] = it; it.isInPlace() {
			kept = append(kept, it)
		} else {
			renamed = append(renamed, it)
		}
	}
	if renamed == nil && (!c.star || c.scratch == nil) {
		return nil
	}
	for _, it := range renamed {
		if c.star && !slices.Contains(c.items, it) {
			return c.fail(it, "with SELECT *, rows are ordered only by paths, with nulls last; name the columns")
		}
	}
	args, inUse := pathsOf(kept, ""), map[string]bool{}
	for _, path := range args {
		for _, name := range firstNames(path) {
			inUse[name] = true
		}
	}
	for _, it := range renamed {
		if inUse[it.heading] {
			return c.fail(it, "the name %s is part of another column's path; give that column a name with AS too", it.heading)
		}
		formula, err := c.formula(it, it.place(), it.tree)
		if err != nil {
			return err
		}
		args = append(args, formula)
	}
	pi := operator.Call{Name: "pi", Args: distinct(args)}
	if c.star {
		pi = pi.WithSwitch("keep")
		for _, name := range c.scratch {
			pi = pi.With("drop", name)
		}
	}
	c.pipeline = append(c.pipeline, pi)
	return nil
}
