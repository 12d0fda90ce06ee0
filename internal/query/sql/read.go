package sql

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// read adds the stages that choose the window, the records and the paths.
func (c *compiler) read() error {
	if err := c.addSource(); err != nil {
		return err
	}
	c.addFormulas(c.keyCopies)
	if c.join != nil {
		if err := c.addJoin(); err != nil {
			return err
		}
	}
	if c.unnest != nil {
		if err := c.addUnnest(c.unnest, fieldNamed(c.unnest.heading)); err != nil {
			return err
		}
	}
	if c.conditions != nil {
		var args []string
		for _, condition := range c.conditions {
			args = append(args, condition.String())
		}
		c.add("sigma", args...)
	}
	// For OVER, a version is a change in what the query reads, and in nothing else.
	needsPi := c.shape == versionRows && c.hasWindows()
	mayHavePi := c.isOfClasses() && (c.join == nil || c.unnest != nil) && !slices.ContainsFunc(c.needed, func(it *item) bool { return guardsPath(it.tree) })
	if !c.star && (needsPi || mayHavePi) {
		c.add("pi", orKey(pathsOf(slices.Concat(c.needed, c.groups), ""))...)
	}
	return nil
}

func (c *compiler) addSource() error {
	if c.inner != nil {
		c.pipeline = c.inner.pipeline
		return nil
	}
	tau := c.window.tau()
	for _, class := range c.classes {
		tau = tau.With("class", class)
	}
	if c.join != nil && c.classes != nil {
		tau = tau.With("class", c.join.class)
	}
	c.pipeline = append(c.pipeline, tau)
	switch c.operator {
	case "epsilon":
		return c.addChanges()
	case "lambda":
		lambda := operator.Call{Name: "lambda"}
		for _, path := range c.paths {
			lambda = lambda.With("by", path)
		}
		c.pipeline = append(c.pipeline, lambda)
	}
	return nil
}

// addChanges adds epsilon. A name that is no column of a change is a field of its record.
func (c *compiler) addChanges() error {
	for _, it := range slices.Concat(c.needed, c.groups, c.tests()) {
		if holds(it.tree, pathNode("@id")) || holds(it.tree, pathNode("@key")) {
			return c.failAt("FROM", "a change has no @id or @key; its column key tells the record")
		}
	}
	epsilon := operator.Call{Name: "epsilon", Args: c.paths}
	for _, path := range c.inputPaths() {
		if !slices.ContainsFunc(changeColumns, func(own column) bool { return slices.Contains(firstNames(path), own.heading) }) {
			epsilon = epsilon.With("keep", path)
		}
	}
	c.pipeline = append(c.pipeline, epsilon)
	return nil
}

// tests returns the conditions of WHERE as items.
func (c *compiler) tests() (items []*item) {
	for _, test := range c.conditions {
		items = append(items, &item{tree: test.Tree()})
	}
	return items
}

// inputPaths returns the paths that the query reads of the records in FROM, once they are joined.
func (c *compiler) inputPaths() []string {
	paths := pathsOf(present(slices.Concat(c.needed, c.groups, c.tests())), "")
	if c.unnest == nil {
		return paths
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(firstNames(path), c.unnest.heading) })
	return distinct(append(paths, pathsOf([]*item{c.unnest}, "")...))
}

// guardsPath reports whether n allows for a path that no record has, which a pi of that path would miss.
func guardsPath(n *node) bool {
	return n.Kind == expression.Binary && (n.Text == "??" || slices.ContainsFunc(n.Args, null.tree.Equal)) || slices.ContainsFunc(n.Args, guardsPath)
}

// orKey gives pi an argument when there is nothing else to keep.
func orKey(paths []string) []string {
	if len(paths) == 0 {
		return []string{"@key"}
	}
	return paths
}
