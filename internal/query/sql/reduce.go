package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// addFormulas adds a pi that computes some values beside the others, if there are any.
func (c *compiler) addFormulas(formulas []string) {
	if formulas != nil {
		c.pipeline = append(c.pipeline, operator.Call{Name: "pi", Args: formulas}.WithSwitch("keep"))
	}
}

// computeGroups gives a name to each key of GROUP BY that is no path, and has the items use that.
func (c *compiler) computeGroups() error {
	var formulas []string
	for _, group := range c.groups {
		if pathOf(group.tree) != "" {
			continue
		}
		computed, name := group.tree, pathNode(c.freshName())
		formula, err := c.formula(group, name.Text, computed)
		if err != nil {
			return err
		}
		formulas, group.tree = append(formulas, formula), name
		for _, it := range c.needed {
			if holds(it.tree, computed) {
				it.tree = replaced(it.tree, computed, name)
			}
		}
	}
	c.addFormulas(formulas)
	return nil
}

// copyKeys has a field stand in for the record's key and id, if phi --by is going to add to them.
func (c *compiler) copyKeys() {
	if !slices.ContainsFunc(c.groups, func(group *item) bool { return !isKeyPart(pathOf(group.tree)) }) {
		return
	}
	var formulas []string
	for _, part := range []string{"@key", "@id"} {
		var copied *node
		for _, it := range slices.Concat(c.needed, c.groups) {
			if !holds(it.tree, pathNode(part)) {
				continue
			}
			if copied == nil {
				copied = pathNode(c.freshName())
				formulas = append(formulas, copied.Text+"="+part)
			}
			if pathOf(it.tree) == part && !it.aliased {
				it.heading = groupedKeyPart(part)
			}
			it.tree = replaced(it.tree, pathNode(part), copied)
		}
	}
	c.addFormulas(formulas)
}

// groupedKeyPart returns the field in which psi --by writes @key, @class or @id, since a summary has a key of its own.
func groupedKeyPart(path string) string {
	if path == "@key" {
		return keyField
	}
	return path[1:]
}

const keyField = `["key"]`

func replaced(tree, part, with *node) *node {
	return rewrite(tree, func(n *node) *node {
		if n.Equal(part) {
			return with
		}
		return nil
	})
}

func holds(tree, part *node) bool {
	return tree.Equal(part) || slices.ContainsFunc(tree.Args, func(arg *node) bool { return holds(arg, part) })
}

// phi returns its call so far. Before a summary, it gives each group the time in which a record belonged to it.
func (c *compiler) phi() operator.Call {
	phi := operator.Call{Name: "phi", Args: []string{cmp.Or(c.spans, "all")}}
	for _, group := range c.groups {
		if path := group.tree.Text; isOfValue(path) && !slices.Contains(phi.Values("by"), path) {
			phi = phi.With("by", path)
		}
	}
	return phi
}

// reduce adds phi or psi, and puts its results in place of its calls.
//
// A pi before it names each argument that is computed. It also copies each path
// that is wanted for something else too, since x.MAX takes the place of x.
func (c *compiler) reduce(stage operator.Call) (err error) {
	wanted := placesOf(slices.Concat(pathsOf(slices.Concat(c.needed, c.groups), stage.Name), c.reducedPaths(stage.Name)))
	var formulas, args []string
	names := map[string]string{} // by the text of what they hold
	source := func(it *item, arg *node) string {
		if path := pathOf(arg); path != "" && (!isOfValue(path) || wanted.overlapping(path) == 1) {
			return path
		}
		text := runnable(arg).String()
		if names[text] == "" {
			names[text] = c.freshName()
			formula, failure := c.formula(it, names[text], arg)
			formulas, err = append(formulas, formula), cmp.Or(err, failure)
		}
		return names[text]
	}
	for _, it := range c.needed {
		it.tree = rewrite(it.tree, func(n *node) *node {
			f := callOf(n)
			switch {
			case f.operator != stage.Name:
				return nil
			case len(n.Args) == 0:
				args = append(args, f.function)
				return pathNode(f.function)
			}
			path := source(it, n.Args[0])
			args = append(args, path+","+f.function)
			return pathNode(path + "." + f.function)
		})
	}
	c.addFormulas(formulas)
	stage.Args = append(stage.Args, distinct(args)...)
	c.pipeline = append(c.pipeline, stage)
	return err
}

// reducedPaths returns the paths that are by themselves the argument of an operator's call.
func (c *compiler) reducedPaths(operator string) (paths []string) {
	for _, it := range c.needed {
		visit(it.tree, func(n *node) bool {
			if callOf(n).operator == operator && len(n.Args) > 0 && isOfValue(pathOf(n.Args[0])) {
				paths = append(paths, n.Args[0].Text)
			}
			return true
		})
	}
	return distinct(paths)
}

// checkPlainSummaries refuses SUM(x) after phi. It would add up each record's last
// value, also of those that were deleted meanwhile, and so give a total that never held.
func (c *compiler) checkPlainSummaries(reducers []string) (err error) {
	for _, it := range c.needed {
		visit(it.tree, func(n *node) bool {
			f := callOf(n)
			if len(reducers) == 2 && reducers[0] == "phi" && f.operator == "psi" && !uses(n, "phi") && f.function != "CNT" && f.function != "UNIQUE" {
				err = cmp.Or(err, c.fail(it, "over a span of time, say which %[1]s you mean: at its end, tLAST(s%[1]s(x)); at its peak, tMAX(s%[1]s(x)); "+
					"or over all records that it had, as in s%[1]s(tSPANAVG(x)) or s%[1]s(tMAX(x))", shownName(f.function)))
			}
			return true
		})
	}
	return err
}

// summarise adds psi, which leaves nothing but its results and what it groups by.
func (c *compiler) summarise() (err error) {
	psi, grouped := operator.Call{Name: "psi"}, map[string]bool{}
	for _, group := range c.groups {
		if path := group.tree.Text; !grouped[path] {
			psi, grouped[path] = psi.With("by", path), true
		}
	}
	for _, it := range c.needed {
		namedByKey := isKeyPart(pathOf(it.tree)) && !it.aliased
		it.tree = rewrite(it.tree, func(n *node) *node {
			switch {
			case callOf(n).operator == "psi":
			case n.Kind != expression.Path:
				return nil
			case isOfStream(n.Text):
			case !grouped[n.Text]:
				err = cmp.Or(err, c.ungrouped(it, n.Text))
			case isKeyPart(n.Text):
				return pathNode(groupedKeyPart(n.Text))
			}
			return n
		})
		if err != nil {
			return err
		}
		if namedByKey {
			it.heading = it.tree.Text
		}
	}
	err = c.reduce(psi)
	c.groups = nil
	return err
}

func (c *compiler) ungrouped(it *item, path string) error {
	if name, _, _ := strings.Cut(path, "."); freshPattern.FindString(name) == name && !c.taken[name] {
		path = "a part of this" // the user has never seen the copy's name
	}
	if pathOf(it.tree) != "" {
		path = cmp.Or(it.heading, path)
	}
	return c.fail(it, "%s has a value for each record, but a row is a summary of many; put it in a function such as sMAX, or its path in GROUP BY", path)
}
