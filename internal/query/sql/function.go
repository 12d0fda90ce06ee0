package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

// function reads a name and its arguments in parentheses.
func (p *parser) function() (term, error) {
	name := p.next()
	p.next()
	if c, known := parseCall(name.text); known {
		return p.reducer(name, c)
	}
	function := fold(name.text, append(expression.Functions(), "coalesce", "timestamp"))
	if err := expression.CheckFunction(strings.ToLower(function)); err != nil && !slices.Contains(expression.Functions(), function) && !name.is("COALESCE", "TIMESTAMP") {
		if p.noCalls != "" || !strings.ContainsAny(name.text[:1], "tTsS") {
			return term{}, p.fail(name, "%v", err)
		}
		return term{}, p.fail(name, "there is no function %s; over time there is t followed by one of %s, over the records s followed by one of %s, and both have P1 to P99",
			name.text, strings.Join(reduction.OverTime.Names(), " "), strings.Join(reduction.OverRecords.Names(), " "))
	}
	args, err := list(p, func() (term, error) { return p.sum(false) })
	if err != nil {
		return term{}, err
	}
	switch {
	case function == "date" && len(args) == 1:
		return term{tree: dayOf(args[0].tree), isDay: true}, p.expect(")")
	case function == "timestamp":
		return term{tree: expression.NewNode(expression.Call, "date", trees(args)...)}, p.expect(")")
	case function != "coalesce":
		return term{tree: expression.NewNode(expression.Call, function, trees(args)...)}, p.expect(")")
	}
	if len(args) > mostDepth {
		return term{}, p.fail(name, "COALESCE takes at most %d values", mostDepth)
	}
	first := args[0]
	for _, arg := range args[1:] {
		first = binary(first, "??", arg)
	}
	return first, p.expect(")")
}

// dayOf is SQL's date(x), which is text such as 2024-01-31.
func dayOf(x *node) *node {
	return expression.NewNode(expression.Slice, "", expression.NewNode(expression.Call, "date", x), constantTerm("1").tree, constantTerm("10").tree)
}

// reducer reads the argument of a function of phi or psi.
func (p *parser) reducer(name token, c call) (term, error) {
	if p.noCalls != "" {
		return term{}, p.fail(name, p.noCalls, name.text)
	}
	if outer, nested := p.inside[c.operator]; nested {
		return term{}, p.fail(outer, "a column takes one function over time, such as tMAX, and one over the records, such as sSUM")
	}
	if err := p.listed(name, "functions over time or records"); err != nil {
		return term{}, err
	}
	if c == (call{"psi", "CNT"}) && p.peek().is("*", "1") && p.tokens[1].is(")") {
		p.next()
		return term{tree: c.node()}, p.expect(")")
	}
	if p.peek().is("DISTINCT") && p.isLoneName() && !p.tokens[1].is(")") {
		return term{}, p.fail(p.peek(), "there is no DISTINCT; to count the distinct values, write len(UNIQUE(path))")
	}
	names := p.names
	p.inside[c.operator], p.names = name, nil // in SUM(n) AS n, the argument is still the path
	arg, err := p.operand(p.attribute)
	delete(p.inside, c.operator)
	if p.names = names; err != nil {
		return term{}, err
	}
	return term{tree: c.node(arg.tree)}, p.expect(")")
}

// standardForms are what SQL means by the names under which psi has the nearest rank, and the deviation of a population.
var standardForms = map[string]string{"MEDIAN": "MEDIAN_CONT", "STDDEV": "STDDEV_SAMP"}

// parseCall reads tMAX or sMAX. A name without either letter is over the records, as in SQL.
func parseCall(name string) (c call, known bool) {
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
