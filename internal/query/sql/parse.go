package sql

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// A query is a parsed SELECT, in the operators' own spellings.
type query struct {
	from
	// star is set if the columns include all fields, which are known only once the query runs.
	star            bool
	items           []*item
	unnested        *item // the list of an unnest among the items
	isDistinct      bool
	distinctOn      []*item
	conditions      condition.All
	groups          []*item
	byTime          bool // GROUP BY has time, which is not among the groups
	join            *join
	having, qualify *item
	keys            []key
	limit, offset   string
	window          window
	bounds          []bound
	words           []bareWord
	spans           string
	// offsets holds where each clause starts, by its first keyword, and where the * of SELECT is.
	offsets map[string]int
}

type parser struct {
	source string
	tokens []token
	tables []*statement // those of WITH

	// noCalls, if set, says why no function of phi or psi can stand here, with %s for its name.
	noCalls   string
	noWindows bool
	// wordsAreFields is set where the paper's bare words have no place, as in ON.
	wordsAreFields bool
	// inside holds the calls around this place, by their operators.
	inside map[string]token
	// columnNames are the columns by their headings. So is names, where a heading can stand for its column.
	columnNames, names map[string]*item
	scope              scope
	words              []bareWord
	unnested           *item

	// What has been used of the budget.
	depth, parts, bytes int
	counts              map[string]int
}

var (
	reserved = []string{"SELECT", "FROM", "WHERE", "GROUP", "BY", "AT", "PLUS", "AS", "AND", "OR", "NOT"}
	clauses  = []string{"FROM", "JOIN", "LEFT", "INNER", "WHERE", "GROUP", "HAVING", "QUALIFY", "ORDER", "LIMIT", "OFFSET", "AT", "BY"}
	// keywords can name a field, but need AS to name a column or a table.
	keywords = slices.Concat(reserved, clauses, []string{"ON", "OVER", "FILTER", "ASC", "DESC"})
	units    = map[string]string{"SECOND": "s", "MINUTE": "m", "HOUR": "h", "DAY": "d", "WEEK": "w", "MONTH": "mo", "YEAR": "y"}
)

func newParser(source string, s scope) (*parser, error) {
	if err := plan.CheckText(source, "query"); err != nil {
		return nil, err
	}
	tokens, err := lex(source)
	return parserOf(source, &statement{tokens: tokens}, s), err
}

func parserOf(source string, of *statement, s scope) *parser {
	return &parser{source: source, scope: s, tokens: of.tokens, tables: of.earlier, inside: map[string]token{}, columnNames: map[string]*item{}, counts: map[string]int{}}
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

func (p *parser) query() (q *query, err error) {
	q = &query{offsets: map[string]int{}}
	if p.accept("WITH") {
		if err := p.with(); err != nil {
			return nil, err
		}
	}
	q.offsets["SELECT"] = p.peek().offset
	if !p.accept("SELECT") {
		return nil, p.fail(p.peek(), "expected SELECT; %s", elsewhere)
	}
	// In a query with OVER, lag(s) OVER (…) = s is about the field s.
	p.wordsAreFields = slices.ContainsFunc(p.tokens, func(t token) bool { return t.is("OVER") })
	if err := p.columns(q); err != nil {
		return nil, err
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
	q.words, q.unnested = p.words, p.unnested
	if i := slices.IndexFunc(q.groups, isTime); i >= 0 {
		q.byTime, q.groups = true, slices.Delete(q.groups, i, i+1)
	}
	return q, p.groupByNames(q)
}

func (p *parser) clause(q *query) (err error) {
	isAsOf := p.isAsOf()
	t := p.next()
	keyword := clauseOf(t)
	switch {
	case isAsOf:
		p.next()
		keyword = "AT"
	case t.is("CROSS") && p.peek().is("JOIN") && p.tokens[1].is("UNNEST", "LATERAL"):
		p.next()
		return p.fromTable(&q.from)
	case !t.is(clauses...):
		return p.unknownClause(t)
	}
	if _, seen := q.offsets[keyword]; seen && keyword == "JOIN" {
		return p.lacks(t, "second JOIN in one query")
	} else if seen {
		return p.fail(t, "the query already has this clause")
	}
	outer := p.wordsAreFields
	defer func() { p.wordsAreFields = outer }()
	p.noCalls, p.noWindows, p.names = "", false, nil
	switch q.offsets[keyword] = t.offset; keyword {
	case "FROM":
		_, err = list(p, func() (bool, error) { return true, p.fromTable(&q.from) })
	case "JOIN":
		q.join, err = p.join(t, &q.from)
	case "WHERE":
		p.wordsAreFields = false
		q.conditions, q.bounds, err = p.where()
	case "GROUP":
		if err = p.expect("BY"); err == nil {
			q.groups, err = p.groups(q)
		}
	case "HAVING":
		p.names, p.noWindows = p.columnNames, true
		q.having, err = p.test()
	case "QUALIFY":
		p.names = p.columnNames
		q.qualify, err = p.test()
	case "ORDER":
		p.names = p.columnNames
		if err = p.expect("BY"); err == nil {
			q.keys, err = p.keys(q)
		}
	case "LIMIT":
		if start := p.peek(); start.kind != endToken && p.tokens[1].is(",") {
			return p.fail(start, "expected one whole number of rows, as in LIMIT 10 OFFSET 20")
		}
		q.limit, err = p.count()
	case "OFFSET":
		q.offset, err = p.count()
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
