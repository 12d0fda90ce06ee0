// Package sql turns SQL, with the DeltaDB paper's clauses and functions for time, into a pipeline of the operators:
//
//	pipeline, err := sql.Compile("SELECT sSUM(tMAX(workers)) BY SPANS OF 1 HOUR", options)
//	fmt.Println(pipeline) // tau --attrs workers | phi h1 workers,MAX | psi workers.MAX,SUM | nu workers.MAX.SUM
package sql

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are what bears on a query's plan, beside its text.
type Options struct {
	// Sort, if not empty, names the column that nu ranks by, or is one as SELECT takes them.
	Sort string
	// Last is set if nu will print only the final rows.
	Last bool

	Zone *time.Location
	Now  stream.Time
	// Classes are the database's. Without them, names are taken as they are typed.
	Classes []Class
	// FirstKey runs a pipeline that prints a key or nothing, and returns that. It may be nil if Classes is.
	FirstKey func(plan.Pipeline) (string, error)
}

// A job is what a query shares with its subqueries.
type job struct {
	source  string
	options Options
	copies  int
	taken   map[string]bool // the names in the source that freshName could make
}

// A compiler adds the stages of one query to a pipeline, and keeps track of where they leave each item's value.
type compiler struct {
	*job
	*query
	statement *statement
	// outer has this query in its FROM, and this has inner in its own.
	outer, inner *compiler
	depth        int
	// given is the window of an outer query, and isFollowed is set if one has functions over time.
	given      window
	isFollowed bool

	scope    scope
	shape    shape
	pipeline plan.Pipeline
	// needed are the columns, and then the other items: those of --sort, ORDER BY, HAVING and so on.
	needed []*item
	sortBy *item
	// scratch has the fields that only the stages need, and keyCopies the formulas for scope.keyParts.
	scratch, keyCopies []string
	// columns are what a subquery hands over.
	columns []column
}

// Compile returns the pipeline for a query. The error is a usage error, unless it is from FirstKey.
func Compile(source string, options Options) (plan.Pipeline, error) {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	p, err := newParser(source, noScope)
	if err != nil {
		return nil, err
	}
	c := &compiler{job: &job{source: source, options: options, taken: map[string]bool{}}, statement: &statement{tokens: p.tokens}}
	for _, name := range freshPattern.FindAllString(source+" "+options.Sort, -1) {
		c.taken[name] = true
	}
	if err := c.compile(options.Sort); err != nil {
		return nil, err
	}
	pipeline := c.pipeline.Optimize()
	return pipeline, pipeline.CheckSize()
}

func (c *compiler) compile(sort string) error {
	if err := c.parse(); err != nil {
		return err
	}
	if err := c.gather(sort); err != nil {
		return err
	}
	reducers, err := c.reducers()
	if err != nil {
		return err
	}
	c.spellSums(slices.Contains(reducers, "phi") || c.isFollowed)
	if err := cmp.Or(c.chooseShape(reducers), c.checkPlainSummaries(reducers)); err != nil {
		return err
	}
	if err := c.addStages(reducers); err != nil {
		return err
	}
	return c.checkJoin()
}

// parse reads the query until its names and bare words have their meaning.
func (c *compiler) parse() (err error) {
	if c.query, err = parserOf(c.source, c.statement, noScope).query(); err != nil {
		return err
	}
	if c.join != nil && !c.isOfClasses() {
		return c.failAt("JOIN", lacking(lackingJoin))
	}
	if c.window != (window{}) && c.given != (window{}) {
		return c.failAt("AT", "a query and its subquery both say when; keep one of them")
	}
	if c.subquery != nil {
		if err := c.compileSubquery(); err != nil {
			return err
		}
	}
	c.scope = c.newScope()
	c.keepKeys()
	if err := c.parseInScope(); err != nil || !c.isOfClasses() {
		return err
	}
	if err := c.settleWords(c.scope); err != nil || len(c.scope.isField) == 0 {
		return err
	}
	return c.parseInScope()
}

func (c *compiler) parseInScope() (err error) {
	if c.query, err = parserOf(c.source, c.statement, c.scope).query(); err != nil {
		return err
	}
	c.window = cmp.Or(c.window, c.given)
	if c.join != nil {
		c.conditions = append(c.conditions, c.join.others...)
	}
	return c.narrow()
}

func (c *compiler) compileSubquery() error {
	if c.depth == mostDepth {
		return c.fail(c.itemAt("FROM"), "this is nested deeper than the limit of %d subqueries", mostDepth)
	}
	overTime := c.spans != "" || slices.ContainsFunc(c.allItems(), func(it *item) bool { return uses(it.tree, "phi") })
	c.inner = &compiler{
		job: c.job, statement: c.subquery, outer: c, depth: c.depth + 1,
		given: cmp.Or(c.window, c.given), isFollowed: c.isFollowed || overTime,
	}
	return c.inner.compile("")
}

func (c *compiler) addStages(reducers []string) (err error) {
	if err := cmp.Or(c.read(), c.unnestColumns(reducers)); err != nil {
		return err
	}
	if len(reducers) == 2 && reducers[0] == "phi" {
		c.copyKeys()
	}
	if err := c.computeGroups(); err != nil {
		return err
	}
	for _, reducer := range reducers {
		if reducer == "phi" {
			err = c.reduce(c.phi())
		} else {
			err = c.summarise()
		}
		if err != nil {
			return err
		}
	}
	if c.having != nil && (reducers == nil || uses(c.having.tree, "omega")) {
		return c.failAt("HAVING", "HAVING tests the results of functions without OVER; for a record use WHERE, and for OVER use QUALIFY")
	}
	if err := cmp.Or(c.addTest(c.having), c.addWindows()); err != nil {
		return err
	}
	if err := cmp.Or(c.addTest(c.qualify), c.cutRows()); err != nil {
		return err
	}
	if c.outer != nil {
		return c.handOver()
	}
	return c.print()
}

// addTest adds a sigma for HAVING or QUALIFY, if the query has that.
func (c *compiler) addTest(it *item) error {
	if it == nil {
		return nil
	}
	test, err := condition.FromTree(runnable(it.tree))
	if err != nil {
		return c.fail(it, "%v", err)
	}
	c.add("sigma", test.String())
	return nil
}

func (c *compiler) add(name string, args ...string) {
	c.pipeline = append(c.pipeline, operator.Call{Name: name, Args: args})
}

// fail returns an error about an item.
func (c *compiler) fail(it *item, format string, args ...any) error {
	if it == c.sortBy && !slices.Contains(c.items, it) {
		return fault.Usage("--sort: "+format, args...)
	}
	return fault.At(c.source, it.start.offset, format, args...)
}

// failAt returns an error about a clause.
func (c *compiler) failAt(keyword, message string) error {
	return fault.At(c.source, c.offsets[keyword], "%s", message)
}

// itemAt stands for a clause in errors.
func (c *compiler) itemAt(keyword string) *item {
	return &item{start: token{offset: c.offsets[keyword]}}
}

// formula returns pi's argument for computing a part of an item.
func (c *compiler) formula(it *item, name string, tree *node) (string, error) {
	tree = runnable(tree)
	if _, err := expression.New(tree); err != nil {
		return "", c.fail(it, "%v", err)
	}
	return name + "=" + tree.String(), nil
}

var freshPattern = regexp.MustCompile(`_\d+`)

func (c *compiler) freshName() string {
	for {
		c.copies++
		if name := "_" + strconv.Itoa(c.copies); !c.taken[name] {
			c.scratch = append(c.scratch, name)
			return name
		}
	}
}

func distinct[T comparable](all []T) (first []T) {
	seen := map[T]bool{}
	for _, one := range all {
		if !seen[one] {
			seen[one], first = true, append(first, one)
		}
	}
	return first
}
