package sql

import (
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

const elsewhere = "for all of DuckDB's SQL, run: tau … | deltapipe duckdb 'SQL'"

const (
	lackingProduct  = "product of two tables, but there is JOIN … ON"
	lackingJoin     = "JOIN of anything but two classes"
	lackingSelfJoin = "JOIN of a class with itself, but there are tSTART(x), tEND(x) and lag(x) OVER (…)"
	lackingSubquery = "subquery outside FROM and WITH, but there is OVER, as in x > AVG(x) OVER ()"
)

// lacking is the message for a construct of SQL that no pipeline stands for.
func lacking(construct string) string { return "there is no " + construct + "; " + elsewhere }

func (p *parser) lacks(at token, construct string) error { return p.fail(at, "%s", lacking(construct)) }

// lackingClauses are the constructs that can stand where a clause does, by their first token.
var lackingClauses = map[string]string{
	"UNION": "UNION", "INTERSECT": "INTERSECT", "EXCEPT": "EXCEPT", "WINDOW": "WINDOW clause", "FETCH": "FETCH, but there is LIMIT",
	"RIGHT": "RIGHT JOIN; swap the two classes, and use LEFT JOIN", "FULL": "FULL JOIN", "CROSS": "CROSS JOIN", "NATURAL": "NATURAL JOIN",
	"ASOF": "ASOF JOIN, but chi has --asof", "SEMI": "SEMI JOIN", "ANTI": "ANTI JOIN", "POSITIONAL": "POSITIONAL JOIN",
	"PIVOT": "PIVOT, but nu has --pivot", "UNPIVOT": "UNPIVOT", "TABLESAMPLE": "TABLESAMPLE", "USING": "USING SAMPLE",
	"EXCLUDE": "EXCLUDE", "COLLATE": "COLLATE", "SIMILAR": "SIMILAR TO", "ESCAPE": "ESCAPE", "WITHIN": "WITHIN GROUP", "INTO": "INTO",
}

var hints = map[string]string{
	"PLUS": "PLUS follows AT and its time, as in AT '2024-01-01' PLUS 7 DAYS",
	":":    "text that holds a colon needs quotes, as in 'host:db1'",
}

func (p *parser) unknownClause(t token) error {
	keyword := strings.ToUpper(t.text)
	switch {
	case lackingClauses[keyword] != "":
		return p.lacks(t, lackingClauses[keyword])
	case hints[keyword] != "":
		return p.fail(t, "%s", hints[keyword])
	}
	return p.fail(t, "expected FROM, JOIN, WHERE, GROUP BY, HAVING, QUALIFY, ORDER BY, LIMIT, AT, BY SPANS OF or the end of the query; %s", elsewhere)
}

// lackingFunctions are common elsewhere, and so no slips of the pen.
var lackingFunctions = strings.Fields(`string_agg array_agg list group_concat variance var_samp var_pop covar_pop covar_samp
	bool_and bool_or mode any_value quantile quantile_cont quantile_disc percentile_cont percentile_disc nth_value
	rollup cube grouping exists date_diff datediff age to_char lpad rpad md5 random generate_series`)

func (p *parser) unknownFunction(name token) error {
	isPrefixed := strings.ContainsAny(name.text[:1], "tTsS") && reduction.Find(name.text[1:]) != nil ||
		strings.ContainsAny(name.text[:1], "ts") && name.text[1:] == strings.ToUpper(name.text[1:])
	switch {
	case name.is("prev"):
		return p.fail(name, "there is no prev in SQL; write lag(x) OVER (PARTITION BY key ORDER BY time)")
	case name.is(lackingFunctions...):
		return p.lacks(name, "function "+name.text)
	case isPrefixed:
		return p.fail(name, "there is no function %s; over time there is t followed by one of %s, over the records s followed by one of %s, and both have P1 to P99",
			name.text, strings.Join(reduction.OverTime.Names(), " "), strings.Join(reduction.OverRecords.Names(), " "))
	}
	return p.fail(name, "%v (%s)", expression.CheckFunction(strings.ToLower(name.text)), elsewhere)
}

// The budget of a query, which docs/sql.md states.
const (
	mostDepth = 200
	mostParts = 20_000
	// mostListed bounds what becomes an argument of its own: the columns, the keys, and so on.
	mostListed = 1000
	// mostNameBytes bounds a path, a name or a bare word.
	mostNameBytes = 1000
)

// nested reads something that is one level deeper.
func (p *parser) nested(read func() (term, error)) (term, error) {
	if p.depth == mostDepth {
		return term{}, p.fail(p.peek(), "this is nested deeper than the limit of %d levels of parentheses, functions, NOT and minus signs; flatten it", mostDepth)
	}
	p.depth++
	t, err := read()
	p.depth--
	return t, err
}

// spend charges a tree to the budget. BETWEEN and a column's name repeat a part
// of the query, so a tree can be far larger than its text.
func (p *parser) spend(start token, tree *node) error {
	within := func() bool { return p.parts <= mostParts && p.bytes <= plan.MaxText }
	visit(tree, func(n *node) bool {
		p.parts, p.bytes = p.parts+1, p.bytes+len(n.Text)
		return within()
	})
	if !within() {
		return p.fail(start, "this takes the query past its limit of %d parts or %d MiB; for a long list of values, ingest them as a class and JOIN it", mostParts, plan.MaxText>>20)
	}
	return nil
}

// listed counts one more of some things that a query can have only so many of.
func (p *parser) listed(at token, things string) error {
	if p.counts[things]++; p.counts[things] > mostListed {
		return p.fail(at, "a query can have at most %d %s; ask for them in several queries", mostListed, things)
	}
	return nil
}
