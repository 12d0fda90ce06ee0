package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

// sumOrNull is SQL's SUM, which is null where psi's is 0 for want of values. No operator has it; see spellSums.
const sumOrNull = "SUM?"

// standardForms are what SQL means by the names under which psi has the nearest rank, the deviation of a population,
// 0 for an empty sum, and no order of text.
var standardForms = map[string]string{"MEDIAN": "MEDIAN_CONT", "STDDEV": "STDDEV_SAMP", "SUM": sumOrNull, "MIN": "MIN_ANY", "MAX": "MAX_ANY"}

// shownName returns the name under which headings and messages show a function.
func shownName(function string) string {
	return strings.TrimSuffix(strings.Replace(function, sumOrNull, "SUM", 1), "_ANY")
}

// psiNames are psi's names for those of SQL that it spells otherwise.
var psiNames = map[string]string{
	"STDDEV_POP": "sSTDDEV", "ARG_MIN": "sARGMIN", "ARG_MAX": "sARGMAX", "MIN_BY": "sARGMIN", "MAX_BY": "sARGMAX",
}

// parseCall reads tMAX or sMAX. A name without either letter is over the records, as in SQL.
func parseCall(name string) (c call, known bool) {
	name = cmp.Or(psiNames[strings.ToUpper(name)], name)
	whole, rest := reduction.Find(name), reduction.Find(name[1:])
	switch {
	case reduction.OverRecords.Has(whole):
		return call{"psi", cmp.Or(standardForms[whole.Name], whole.Name)}, true
	case strings.EqualFold(name[:1], "s") && reduction.OverRecords.Has(rest):
		return call{"psi", rest.Name}, true
	case strings.EqualFold(name[:1], "t") && reduction.OverTime.Has(rest):
		return call{"phi", rest.Name}, true
	}
	return c, false
}

// reducer reads the rest of a function of phi or psi.
func (p *parser) reducer(name token, c call) (term, error) {
	if p.noCalls != "" {
		return term{}, p.fail(name, p.noCalls, name.text)
	}
	if outer, nested := p.inside[c.operator]; nested {
		return term{}, p.fail(outer, "a column takes one function over time, such as tMAX, and one over the records, such as sSUM; for more, use WITH")
	}
	names := p.names
	p.inside[c.operator], p.names = name, nil // in SUM(n) AS n, the argument is still the path
	c, args, err := p.reduced(name, c)
	delete(p.inside, c.operator)
	p.names = names
	return term{tree: c.node(args...)}, err
}

// reduced reads the arguments of a reducer and its FILTER, and returns the one value that is reduced. COUNT(*) has none.
func (p *parser) reduced(name token, c call) (_ call, args []*node, err error) {
	if err := p.listed(name, "functions over time or records"); err != nil {
		return c, nil, err
	}
	if p.peek().is("DISTINCT") && !p.tokens[1].is(")") {
		if c.function != "CNT" {
			return c, nil, p.lacks(p.peek(), "DISTINCT in "+name.text)
		}
		p.next()
		c.function = "CNT_DISTINCT"
	}
	countsRows := c == call{"psi", "CNT"} && p.peek().is("*", "1") && p.tokens[1].is(")")
	arg := constantTerm("1")
	seen := map[call]string{{"phi", "MIN"}: "FIRSTSEEN", {"phi", "MAX"}: "LASTSEEN"}[c]
	if countsRows {
		p.next()
	} else if seen != "" && p.peek().is("time") && p.tokens[1].is(")") {
		p.next()
		c.function, arg = seen, term{tree: pathNode("@key")}
	} else if arg, err = p.reducedValue(c); err != nil {
		return c, nil, err
	}
	if err := p.expect(")"); err != nil {
		return c, nil, err
	}
	switch {
	case p.peek().is("FILTER") && p.tokens[1].is("("):
		test, err := p.filter()
		return c, []*node{choice(test, arg, null).tree}, err
	case countsRows:
		return c, nil, nil
	}
	return c, []*node{arg.tree}, nil
}

// reducedValue makes a pair of the two arguments that some reducers have.
func (p *parser) reducedValue(c call) (term, error) {
	first, err := p.operand(p.attribute)
	if err != nil || c.operator != "psi" || !slices.Contains([]string{"CORR", "ARGMIN", "ARGMAX"}, c.function) {
		return first, err
	}
	if err := p.expect(","); err != nil {
		return first, err
	}
	second, err := p.operand(p.attribute)
	if err != nil {
		return first, err
	}
	return choice(both(binary(first, "!=", null), binary(second, "!=", null)), listTerm(first, second), null), nil
}

func (p *parser) filter() (term, error) {
	if err := p.expect("FILTER", "(", "WHERE"); err != nil {
		return null, err
	}
	test, err := p.or()
	if err != nil {
		return null, err
	}
	return asTest(test), p.expect(")")
}

func orNull(sum, count *node) term {
	return choice(binary(term{tree: count}, ">", constantTerm("0")), term{tree: sum}, null)
}

// spellSums puts psi's functions in place of sumOrNull. Beside a function over time,
// an empty sum stays 0, so that a mean counts the time in which there were no records.
func (c *compiler) spellSums(overTime bool) {
	for _, it := range c.needed {
		it.tree = rewrite(it.tree, func(n *node) *node {
			if callOf(n).function != sumOrNull {
				return nil
			}
			sum := call{"psi", "SUM"}.node(n.Args...)
			if overTime {
				return sum
			}
			return orNull(sum, call{"psi", "CNT"}.node(n.Args...)).tree
		})
	}
}
