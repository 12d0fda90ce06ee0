package sql

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
)

// An over is the inside of OVER (…).
type over struct {
	by    []*node
	order []*node // each is made by ordering
	frame string  // omega's flag and its value, as in "rows -6..0"
}

// ordering returns a key of an over. Its text is what follows the path in omega's --order.
func ordering(k key) *node {
	suffix := ""
	if k.descending {
		suffix = ",DESC"
	}
	if k.nullsFirst {
		suffix += ",NULLS_FIRST"
	}
	return expression.NewNode(expression.List, suffix, k.tree)
}

// node applies a function of omega. The over is its first argument, so that stages can replace the parts of that too.
func (o over) node(function string, args ...*node) *node {
	spec := expression.NewNode(expression.List, o.frame, expression.NewNode(expression.List, "", o.by...), expression.NewNode(expression.List, "", o.order...))
	return call{"omega", function}.node(append([]*node{spec}, args...)...)
}

// overOf undoes node.
func overOf(n *node) over {
	spec := n.Args[0]
	return over{by: spec.Args[0].Args, order: spec.Args[1].Args, frame: spec.Text}
}

// windowFunctions are those that are no reducers, with omega's names.
var windowFunctions = map[string]struct {
	name               string
	hasValue, isFramed bool
}{
	"ROW_NUMBER": {name: "ROW_NUMBER"}, "RANK": {name: "RANK"}, "DENSE_RANK": {name: "DENSE_RANK"},
	"PERCENT_RANK": {name: "PERCENT_RANK"}, "CUME_DIST": {name: "CUME_DIST"}, "NTILE": {name: "NTILE"},
	"LAG": {name: "LAG", hasValue: true}, "LEAD": {name: "LEAD", hasValue: true},
	"FIRST_VALUE": {name: "FIRST", hasValue: true, isFramed: true}, "LAST_VALUE": {name: "LAST", hasValue: true, isFramed: true},
}

// isBeforeOver reports whether OVER follows the parentheses that come next, or their FILTER.
func (p *parser) isBeforeOver() bool {
	rest := p.tokens[closing(p.tokens):]
	if len(rest) > 2 && rest[1].is("FILTER") && rest[2].is("(") {
		rest = rest[2+closing(rest[2:]):]
	}
	return len(rest) > 1 && rest[1].is("OVER")
}

// windowFunction reads the arguments of a function, and its OVER.
func (p *parser) windowFunction(name token) (t term, err error) {
	if p.noCalls != "" || p.noWindows || len(p.inside) > 0 {
		return t, p.fail(name, "a function with OVER can stand only in SELECT, QUALIFY and ORDER BY, and in no other over rows; to select by it, use QUALIFY")
	}
	names := p.names
	p.noWindows, p.names = true, maps.Clone(names)
	defer func() { p.noWindows, p.names = false, names }()
	maps.DeleteFunc(p.names, func(name string, it *item) bool { // as in SQL, a field comes before a name that is made from it
		return !hasCalls(it.tree) && (p.scope.has(name) || holds(it.tree, pathNode(name)))
	})
	if windowFunctions[strings.ToUpper(name.text)].name != "" {
		return p.placeFunction(name)
	}
	c, _ := parseCall(name.text)
	if c.operator != "psi" {
		return t, p.lacks(name, name.text+"(…) OVER")
	}
	c, args, err := p.reduced(name, c)
	if err != nil {
		return t, err
	}
	o, err := p.over()
	if c.function == sumOrNull {
		return orNull(o.node("SUM", args...), o.node("CNT", args...)), err
	}
	return term{tree: o.node(c.function, args...)}, err
}

// placeFunction reads the rest of one of windowFunctions.
func (p *parser) placeFunction(name token) (t term, err error) {
	f := windowFunctions[strings.ToUpper(name.text)]
	if err := p.listed(name, "functions over time or records"); err != nil {
		return t, err
	}
	var args []*node
	var otherwise term
	if f.hasValue {
		if t, err = p.operand(p.path); err != nil {
			return t, err
		}
		args = append(args, t.tree)
	}
	if f.name == "NTILE" || f.hasValue && !f.isFramed && p.accept(",") {
		n, err := p.count()
		if err != nil {
			return t, err
		}
		f.name += "," + n
		if f.hasValue && p.accept(",") {
			if otherwise, err = p.or(); err != nil {
				return t, err
			}
		}
	}
	if p.peek().is("IGNORE") {
		return t, p.lacks(p.peek(), "IGNORE NULLS")
	}
	if err := p.expect(")"); err != nil {
		return t, err
	}
	o, err := p.over()
	if o.order == nil { // all rows tie
		o.order = []*node{ordering(key{item: &item{tree: constantTerm("0").tree}})}
	}
	if !f.isFramed {
		o.frame = ""
	}
	t = term{tree: o.node(f.name, args...)}
	if otherwise.tree != nil { // it stands in for a row that is missing, and not for a null
		t = choice(binary(term{tree: o.node(f.name, pathNode("@key"))}, "==", null), otherwise, t)
	}
	return t, err
}

func (p *parser) over() (o over, err error) {
	if err := p.expect("OVER"); err != nil {
		return o, err
	}
	if !p.accept("(") {
		return o, p.lacks(p.peek(), "named window; write it out after OVER")
	}
	o.by, err = listAfter(p, "PARTITION", func() (*node, error) {
		t, err := p.operand(p.path)
		return t.tree, err
	})
	if err != nil {
		return o, err
	}
	o.order, err = listAfter(p, "ORDER", p.orderingKey)
	if err != nil {
		return o, err
	}
	if t := p.peek(); t.is("ROWS", "RANGE") {
		if o.frame, err = p.frame(); err == nil && o.order == nil && !strings.HasSuffix(o.frame, " ..") {
			err = p.fail(t, "a frame needs ORDER BY")
		}
	} else if o.order != nil {
		o.frame = "range ..0"
	}
	if strings.HasSuffix(o.frame, " ..") {
		o.frame = ""
	}
	if t := p.peek(); err == nil && t.is("GROUPS", "EXCLUDE") {
		err = p.lacks(t, t.text+" in a frame")
	}
	if err != nil {
		return o, err
	}
	return o, p.expect(")")
}

// listAfter reads a keyword, BY and a list, if the keyword comes next.
func listAfter[T any](p *parser, keyword string, one func() (T, error)) ([]T, error) {
	if !p.accept(keyword) {
		return nil, nil
	}
	if err := p.expect("BY"); err != nil {
		return nil, err
	}
	return list(p, one)
}

func (p *parser) orderingKey() (*node, error) {
	t, err := p.operand(p.path)
	if err != nil {
		return nil, err
	}
	k, err := p.direction(&item{tree: t.tree})
	return ordering(k), err
}

func (p *parser) frame() (frame string, err error) {
	flag, from, to := strings.ToLower(p.next().text), "", "0"
	hasEnd := p.accept("BETWEEN")
	if from, err = p.frameBound("PRECEDING"); err == nil && hasEnd {
		if err = p.expect("AND"); err == nil {
			to, err = p.frameBound("FOLLOWING")
		}
	}
	return flag + " " + from + ".." + to, err
}

// frameBound reads one end of a frame, which can be UNBOUNDED only on the given side.
func (p *parser) frameBound(side string) (size string, err error) {
	t := p.peek()
	switch {
	case p.accept("UNBOUNDED"):
		return "", p.expect(side)
	case p.accept("CURRENT"):
		return "0", p.expect("ROW")
	case p.accept("INTERVAL") || t.kind == stringToken:
		size, err = p.interval()
	case isConstant(t):
		size = p.next().text
	}
	switch {
	case err != nil:
		return "", err
	case size == "" || !slices.Contains([]byte("0123456789"), size[0]):
		return "", p.fail(t, "expected UNBOUNDED, CURRENT ROW, a number or an INTERVAL")
	case p.accept("PRECEDING"):
		return "-" + size, nil
	}
	return size, p.expect("FOLLOWING")
}

// count reads a whole number of rows.
func (p *parser) count() (string, error) {
	t := p.next()
	n, err := strconv.Atoi(t.text)
	if err != nil || t.kind != wordToken {
		return "", p.fail(t, "expected one whole number of rows, such as 10")
	}
	return strconv.Itoa(n), nil
}
