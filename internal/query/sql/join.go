package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// A join is JOIN class USING (path), or JOIN class ON condition.
type join struct {
	class string
	using *item
	// on has the paths that must be equal, each followed by the partner's. others are the rest of ON.
	on     []*item
	others condition.All
	left   bool
}

// join reads the rest of the clause that starts with first.
func (p *parser) join(first token, f *from) (j *join, err error) {
	j = &join{left: first.is("LEFT")}
	if j.left {
		p.accept("OUTER")
	}
	if !first.is("JOIN") {
		if err := p.expect("JOIN"); err != nil {
			return nil, err
		}
	}
	if t := p.peek(); t.is("(") || p.table(t) != nil || t.isName() && p.tokens[1].is("(") {
		return nil, p.lacks(t, lackingJoin)
	}
	if j.class, err = p.class(); err != nil {
		return nil, err
	}
	if name, found := p.alias(); found {
		f.alias(name.text, j.class)
	}
	if p.accept("ON") {
		return j, p.on(j)
	}
	if !p.accept("USING") {
		return nil, p.fail(p.peek(), "expected ON and a condition, or USING (path), with the path that holds the id of a record of %.50s", j.class)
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
		return nil, p.fail(p.peek(), "USING takes one path; for more, write ON a.x = b.x AND a.y = b.y")
	}
	j.using = &item{start: start, tree: pathNode(path)}
	return j, p.expect(")")
}

// on reads the condition of a join.
func (p *parser) on(j *join) error {
	start := p.peek()
	p.noCalls, p.wordsAreFields = "ON pairs the records before any function, so it cannot hold %s", true
	whole, err := p.or()
	if err != nil {
		return err
	}
	if err := p.spend(start, whole.tree); err != nil || p.scope.partner == "" { // without a scope, no path has a class yet
		return err
	}
	var others []term
	for _, t := range whole.conjuncts(nil) {
		if own, partner := p.scope.pairIn(t.tree); own != nil {
			j.on = append(j.on, &item{start: start, tree: own}, &item{start: start, tree: partner})
		} else {
			others = append(others, t)
		}
	}
	var bounds []bound
	switch j.others, bounds, err = p.split(start, others); {
	case err != nil:
		return err
	case len(p.scope.read) == 2 && p.scope.read[0] == p.scope.partner:
		return p.lacks(start, lackingSelfJoin)
	case j.on == nil:
		return p.lacks(start, "JOIN without two equal fields, each with its class, as in ON a.owner = b.login")
	case bounds != nil || j.left && others != nil:
		return p.lacks(start, "test of time in ON, and none but of equal fields in that of a LEFT JOIN")
	}
	return nil
}

// pairIn returns the sides of a test that a field of a record equals one of its partner, or nils.
func (s scope) pairIn(n *node) (own, partner *node) {
	if n.Kind != expression.Binary || n.Text != "==" {
		return nil, nil
	}
	for i, side := range n.Args {
		other := pathOf(n.Args[1-i])
		class, _, _ := strings.Cut(other, ".")
		isOwn := class != s.partner && slices.Contains(s.read, class) || other != "" && other == s.keyParts["@id"]
		if isOwn && strings.HasPrefix(pathOf(side), s.partner+".") {
			return n.Args[1-i], side
		}
	}
	return nil, nil
}

// addJoin adds chi, after a pi that keeps only the paths in use.
func (c *compiler) addJoin() error {
	if slices.Contains(c.classes, c.join.class) {
		return c.failAt("JOIN", lacking(lackingSelfJoin))
	}
	sides := present(append([]*item{c.join.using}, c.join.on...))
	l := c.newLayout(c.inputPaths(), pathsOf(sides, ""))
	for _, path := range c.inputPaths() {
		if err := l.placeRead(path); err != nil {
			return err
		}
	}
	var matched []string
	for _, side := range sides {
		path, err := l.placeMatched(side.tree.Text)
		if err != nil {
			return err
		}
		matched = append(matched, path)
	}
	if c.star {
		c.addFormulas(distinct(l.formulas))
	} else {
		c.add("pi", orKey(distinct(append(l.kept, l.formulas...)))...)
	}
	c.pipeline = append(c.pipeline, l.chi(matched))
	return l.respell()
}

// chi is given the path of USING, or the pairs of ON.
func (l *layout) chi(matched []string) operator.Call {
	chi := operator.Call{Name: "chi", Args: []string{l.join.class}}
	if l.isNamed {
		chi.Args = slices.Concat(chi.Args, l.gained, l.renamed)
	}
	if l.moves && len(chi.Args) == 1 { // with no path, chi would add them all
		chi = chi.With("as", l.freshName())
	}
	for pair := range slices.Chunk(matched, 2) {
		chi = chi.With("on", strings.Join(pair, "="))
	}
	if !l.join.left {
		chi = chi.WithSwitch("inner")
	}
	return chi
}

// checkJoin refuses a JOIN that would not mean on the data what it means in SQL. chi finds
// a partner by its id, so the two differ if the partner has something else at the path.
func (c *compiler) checkJoin() error {
	if c.join == nil || c.join.using == nil || !isOfValue(c.join.using.tree.Text) || c.options.FirstKey == nil {
		return nil
	}
	using, id := term{tree: runnable(c.join.using.tree)}, term{tree: pathNode("@id")}
	text := term{tree: expression.NewNode(expression.Call, "string", using.tree)}
	test, err := condition.FromTree(both(binary(using, "!=", null), binary(text, "!=", id)).tree)
	if err != nil {
		return c.fail(c.join.using, "%v", err)
	}
	key, err := c.options.FirstKey(plan.Pipeline{c.window.tau().With("class", c.join.class).With("where", test.String()), firstKey})
	if key == "" {
		return err
	}
	return c.fail(c.join.using, "JOIN finds a record of %s by its id, but the %s of %s is not its id; swap the two classes, or write ON with the two fields",
		c.join.class, c.join.using.tree.Text, key)
}

// clauseOf returns the keyword under which a clause that starts with t is known.
func clauseOf(t token) string {
	keyword := strings.ToUpper(t.text)
	return cmp.Or(map[string]string{"LEFT": "JOIN", "INNER": "JOIN"}[keyword], keyword)
}
