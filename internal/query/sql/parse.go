package sql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// A query is a parsed SELECT, in the operators' own spellings.
type query struct {
	items      []*item // nil for *
	classes    []string
	conditions condition.All
	groups     []*item
	join       *join
	having     *item
	keys       []key
	limit      string
	window     window
	bounds     []bound
	words      []bareWord
	spans      string
	// offsets holds where each clause starts, by its first keyword, and where the * of SELECT is.
	offsets map[string]int
}

type parser struct {
	source string
	tokens []token

	// noCalls, if set, says why no function of phi or psi can stand here, with %s for its name.
	noCalls string
	// inside holds the calls around this place, by their operators.
	inside map[string]token
	// columnNames are the columns by their headings. So is names, where a heading can stand for its column.
	columnNames, names map[string]*item
	scope              scope
	words              []bareWord

	// What has been used of the budget.
	depth, parts, bytes int
	counts              map[string]int
}

const otherJoins = "the only joins are JOIN class USING (path) and LEFT JOIN class USING (path)"

var (
	reserved = []string{"SELECT", "FROM", "WHERE", "GROUP", "BY", "AT", "PLUS", "AS", "AND", "OR", "NOT"}
	cures    = map[string]string{
		"OFFSET": "there is no OFFSET; raise the LIMIT, and pipe the rows into tail",
		"OVER":   "there is no OVER; a function such as tMAX reduces each record over time, and --sort with --top ranks the records in each span",
		"RIGHT":  "there is no RIGHT JOIN; swap the two classes, and use LEFT JOIN",
		"FULL":   otherJoins, "CROSS": otherJoins, "NATURAL": otherJoins,
		"PLUS": "PLUS follows AT and its time, as in AT '2024-01-01' PLUS 7 DAYS",
		":":    "text that holds a colon needs quotes, as in 'host:db1'",
	}
	units = map[string]string{"SECOND": "s", "MINUTE": "m", "HOUR": "h", "DAY": "d", "WEEK": "w", "MONTH": "mo", "YEAR": "y"}
)

func newParser(source string, s scope) (*parser, error) {
	if err := plan.CheckText(source, "query"); err != nil {
		return nil, err
	}
	tokens, err := lex(source)
	return &parser{source: source, scope: s, tokens: tokens, inside: map[string]token{}, columnNames: map[string]*item{}, counts: map[string]int{}}, err
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// accept takes the next token if it is one of the given keywords or symbols.
func (p *parser) accept(texts ...string) bool {
	if !p.peek().is(texts...) {
		return false
	}
	p.next()
	return true
}

// expect takes the given keywords or symbols, one after another.
func (p *parser) expect(texts ...string) error {
	for _, text := range texts {
		if !p.accept(text) {
			return p.fail(p.peek(), "expected %s", text)
		}
	}
	return nil
}

func (p *parser) fail(at token, format string, args ...any) error {
	return fault.At(p.source, at.offset, format, args...)
}

// list reads one or more things with commas between them.
func list[T any](p *parser, one func() (T, error)) (all []T, err error) {
	for more := true; more; more = p.accept(",") {
		thing, err := one()
		if err != nil {
			return nil, err
		}
		all = append(all, thing)
	}
	return all, nil
}

func parseQuery(source string, s scope) (q *query, err error) {
	p, err := newParser(source, s)
	if err != nil {
		return nil, err
	}
	q = &query{offsets: map[string]int{}}
	if err := p.expect("SELECT"); err != nil {
		return nil, err
	}
	if p.peek().is("DISTINCT") {
		return nil, p.fail(p.peek(), "there is no DISTINCT; use GROUP BY, or sUNIQUE(path)")
	}
	if q.offsets["*"] = p.peek().offset; !p.accept("*") {
		if q.items, err = list(p, p.item); err != nil {
			return nil, err
		}
	}
	for _, it := range q.items {
		p.columnNames[it.heading] = it
	}
	for !p.accept(";") && p.peek().kind != endToken {
		if err := p.clause(q); err != nil {
			return nil, err
		}
	}
	if p.peek().kind != endToken {
		return nil, p.fail(p.peek(), "expected nothing after ; since one command runs one query")
	}
	if q.window.moment != "" && q.spans != "" {
		return nil, fault.At(p.source, q.offsets["BY"], "AT alone is one moment, which has no spans; add PLUS and a length of time")
	}
	q.words = p.words
	return q, p.groupByNames(q)
}

// groupByNames lets GROUP BY use the name that AS gave a column. As in SQL, a path comes
// before a name that is made from it: lower(x) AS x leaves GROUP BY x as it is.
func (p *parser) groupByNames(q *query) error {
	for _, it := range q.items {
		if !it.aliased || reduces(it.tree) {
			continue
		}
		name := pathNode(fieldNamed(it.heading))
		i := slices.IndexFunc(q.groups, func(group *item) bool {
			path := pathOf(group.tree)
			return !group.aliased && (path == name.Text || strings.EqualFold(path, name.Text) && !slices.Contains(p.scope.fields, path))
		})
		if i >= 0 && !holds(it.tree, name) && !slices.ContainsFunc(q.groups, func(group *item) bool { return group.tree.Equal(it.tree) }) {
			q.groups[i].tree, q.groups[i].aliased = it.tree, true
			if err := p.spend(q.groups[i].start, it.tree); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *parser) clause(q *query) (err error) {
	t := p.next()
	keyword := clauseOf(t)
	if !t.is("FROM", "JOIN", "LEFT", "INNER", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "AT", "BY") {
		return p.fail(t, "%s", cmp.Or(cures[keyword], "expected FROM, JOIN, WHERE, GROUP BY, HAVING, ORDER BY, LIMIT, AT, BY SPANS OF or the end of the query"))
	}
	if _, seen := q.offsets[keyword]; seen && keyword == "JOIN" {
		return p.fail(t, "a query takes one JOIN; for another, add a chi --from to the pipeline that --explain prints")
	} else if seen {
		return p.fail(t, "the query already has this clause")
	}
	p.noCalls, p.names = "", nil
	switch q.offsets[keyword] = t.offset; keyword {
	case "FROM":
		q.classes, err = list(p, p.class)
	case "JOIN":
		q.join, err = p.join(t)
	case "WHERE":
		q.conditions, q.bounds, err = p.where()
	case "GROUP":
		if err = p.expect("BY"); err == nil {
			q.groups, err = list(p, func() (*item, error) { return p.group(q) })
		}
	case "HAVING":
		p.names = p.columnNames
		q.having, err = p.having()
	case "ORDER":
		p.names = p.columnNames
		if err = p.expect("BY"); err == nil {
			q.keys, err = list(p, func() (key, error) { return p.key(q) })
		}
	case "LIMIT":
		q.limit, err = p.limit()
	case "AT":
		if q.window.moment, err = p.time(); err == nil && p.accept("PLUS") {
			q.window = window{from: q.window.moment}
			q.window.to, err = p.duration()
		}
	case "BY":
		if err = p.expect("SPANS", "OF"); err == nil {
			q.spans, err = p.duration()
		}
	}
	return err
}

func (p *parser) limit() (string, error) {
	t := p.next()
	n, err := strconv.Atoi(t.text)
	if err != nil || t.kind != wordToken || p.peek().is(",") {
		return "", p.fail(t, "expected one whole number of rows, as in LIMIT 10")
	}
	return strconv.Itoa(n), nil
}

func (p *parser) class() (string, error) {
	t := p.next()
	if err := p.listed(t, "classes"); err != nil {
		return "", err
	}
	if t.kind == symbolToken || !stream.ValidClass(t.text) || t.is(reserved...) {
		return "", p.fail(t, `expected a class; write one that is named like a keyword in "quotes"`)
	}
	return p.scope.class(t.text), nil
}

// path reads a path as the operators spell it. As in nu, key is @key and time is @time.
func (p *parser) path() (string, error) {
	t := p.next()
	switch path := p.scope.path(t.text); {
	case len(t.text) > mostNameBytes:
		return "", p.fail(t, longName, mostNameBytes)
	case t.kind == quotedToken && (t.text == "key" || t.text == "time"):
		return "[" + string(jsontext.Quote(t.text)) + "]", nil
	case t.kind == quotedToken:
		return stream.Path{{Field: t.text}}.String(), nil
	case t.kind != wordToken || t.is(reserved...):
		return "", p.fail(t, `expected a path; write a field that is named like a keyword, or holds a space, in "double quotes"`)
	case path == "key" || path == "time":
		return "@" + path, nil
	default:
		return path, nil
	}
}

// attribute reads a path that can be read from a record.
func (p *parser) attribute() (string, error) {
	at := p.peek()
	path, err := p.path()
	if err == nil && isOfStream(path) {
		err = p.fail(at, `%s belongs to the stream, and not to a record; write "%[1]s" for a field of that name`, at.text)
	}
	return path, err
}

func (p *parser) time() (string, error) {
	t := p.next()
	if _, err := clock.Parse(t.text, time.UTC, 0); err != nil || t.kind == wordToken && p.peek().is(":") {
		return "", p.fail(t, "expected a time in quotes, such as '2024-01-31 08:30:00' or 'now-7d'")
	}
	return t.text, nil
}

// duration reads 15 MINUTES, or 15m as the operators do.
func (p *parser) duration() (string, error) {
	t := p.next()
	text := t.text
	if unit, ok := units[strings.TrimSuffix(strings.ToUpper(p.peek().text), "S")]; ok {
		p.next()
		text = unit + text
	}
	if _, err := clock.ParseDuration(text); err != nil {
		return "", p.fail(t, "expected a length of time above zero, such as 15 MINUTES; the units are SECONDS to YEARS, and DAYS and longer ones are whole")
	}
	return text, nil
}
