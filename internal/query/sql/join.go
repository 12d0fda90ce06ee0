package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// A join is JOIN class USING (path).
type join struct {
	class string
	using *item
	left  bool
}

// join reads the rest of the clause that starts with first.
func (p *parser) join(first token) (j *join, err error) {
	j = &join{left: first.is("LEFT")}
	if j.left {
		p.accept("OUTER")
	}
	if !first.is("JOIN") {
		if err := p.expect("JOIN"); err != nil {
			return nil, err
		}
	}
	if j.class, err = p.class(); err != nil {
		return nil, err
	}
	if !p.accept("USING") {
		return nil, p.fail(p.peek(), "expected USING (path), with the path that holds the id of a record of %.50s; there is no ON, and a class takes no other name", j.class)
	}
	if err := p.expect("("); err != nil {
		return nil, err
	}
	start := p.peek()
	path, err := p.attribute()
	switch {
	case err != nil:
		return nil, err
	case path == "@key" || path == "@class":
		return nil, p.fail(start, "records of two classes never share this; for records with the same id, write USING (@id)")
	case p.peek().is(","):
		return nil, p.fail(p.peek(), "USING takes one path; if both classes have the same compound id, write USING (@id)")
	}
	j.using = &item{start: start, tree: pathNode(path)}
	return j, p.expect(")")
}

// addJoin adds chi, after a pi that keeps only the paths in use.
func (c *compiler) addJoin() error {
	if slices.Contains(c.classes, c.join.class) {
		return c.failAt("JOIN", "a class cannot be joined with itself; name it in only one of FROM and JOIN")
	}
	paths := pathsOf(slices.Concat(c.needed, c.groups, []*item{c.join.using}), "")
	for _, test := range c.conditions {
		paths = append(paths, pathsOf([]*item{{tree: test.Tree()}}, "")...)
	}
	var kept, formulas, qualified []string
	for _, path := range distinct(paths) {
		class, rest, _ := strings.Cut(path, ".")
		if rest == "" || class != c.join.class && !slices.Contains(c.classes, class) {
			kept = append(kept, path)
			continue
		}
		// info.name becomes a field of that very name, which only the records of info have.
		isOfClass := expression.NewNode(expression.Binary, "==", pathNode("@class"), expression.NewNode(expression.String, class))
		value := expression.NewNode(expression.Conditional, "", isOfClass, pathNode(rest), constantTerm("null").tree)
		formula, err := c.formula(c.join.using, fieldNamed(path), value)
		if err != nil {
			return err
		}
		formulas = append(formulas, formula)
		if class == c.join.class {
			qualified = append(qualified, fieldNamed(path))
		}
	}
	if c.items == nil {
		c.addFormulas(formulas)
	} else {
		c.add("pi", orKey(append(kept, formulas...))...)
	}
	chi := operator.Call{Name: "chi", Args: append([]string{c.join.class}, c.partnerPaths(kept, qualified)...)}.With("on", c.join.using.tree.Text)
	if !c.join.left {
		chi = chi.WithSwitch("inner")
	}
	c.pipeline = append(c.pipeline, chi)
	return nil
}

// partnerPaths names the paths for chi, if the query reads a field that both classes
// have without saying whose. chi then fails where the two differ.
func (c *compiler) partnerPaths(plain, qualified []string) []string {
	has := func(ofPartner bool, path string) bool {
		return slices.ContainsFunc(c.options.Classes, func(class Class) bool {
			isRead := class.Name == c.join.class || c.classes == nil || slices.Contains(c.classes, class.Name)
			return isRead && (class.Name == c.join.class) == ofPartner && slices.Contains(class.Fields, record.TopField(path))
		})
	}
	plain = slices.DeleteFunc(slices.Clone(plain), func(path string) bool { return path == c.join.using.tree.Text || !has(true, path) })
	if c.items == nil || !slices.ContainsFunc(plain, func(path string) bool { return has(false, path) }) {
		return nil
	}
	return append(plain, qualified...)
}

// checkJoin refuses a JOIN that would not mean on the data what it means in SQL. chi finds
// a partner by its id, so the two differ if the partner has something else at the path.
func (c *compiler) checkJoin() error {
	if c.join == nil || !isOfValue(c.join.using.tree.Text) || c.options.FirstKey == nil {
		return nil
	}
	using, id := term{tree: runnable(c.join.using.tree)}, term{tree: pathNode("@id")}
	text := term{tree: expression.NewNode(expression.Call, "string", using.tree)}
	test, err := condition.FromTree(both(binary(using, "!=", constantTerm("null")), binary(text, "!=", id)).tree)
	if err != nil {
		return c.fail(c.join.using, "%v", err)
	}
	key, err := c.options.FirstKey(plan.Pipeline{c.window.tau().With("class", c.join.class).With("where", test.String()), firstKey})
	if key == "" {
		return err
	}
	return c.fail(c.join.using, "JOIN finds a record of %s by its id, but the %s of %s is not its id; swap the two classes, or ingest %[1]s with --id %[2]s",
		c.join.class, c.join.using.tree.Text, key)
}

// clauseOf returns the keyword under which a clause that starts with t is known.
func clauseOf(t token) string {
	keyword := strings.ToUpper(t.text)
	return cmp.Or(map[string]string{"LEFT": "JOIN", "INNER": "JOIN"}[keyword], keyword)
}
