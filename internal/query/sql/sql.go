// Package sql turns the DeltaDB paper's SQL into a pipeline of the operators:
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

// A compiler adds stages to a pipeline, and keeps track of where they leave each item's value.
type compiler struct {
	*query
	source   string
	options  Options
	scope    scope
	pipeline plan.Pipeline
	// needed are the columns, and then the other items: those of --sort, ORDER BY and HAVING.
	needed []*item
	sortBy *item

	copies int
	taken  map[string]bool // the names in the query that freshName could make
}

// Compile returns the pipeline for a query. The error is a usage error, unless it is from FirstKey.
func Compile(source string, options Options) (plan.Pipeline, error) {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	c := &compiler{source: source, options: options, taken: map[string]bool{}}
	if err := c.parse(); err != nil {
		return nil, err
	}
	c.needed = slices.Clone(c.items)
	for _, name := range freshPattern.FindAllString(source+" "+options.Sort, -1) {
		c.taken[name] = true
	}
	if err := c.gather(options.Sort); err != nil {
		return nil, err
	}
	reducers, err := c.reducers()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(c.chooseMoment(reducers), c.checkPlainSummaries(reducers)); err != nil {
		return nil, err
	}
	if err := c.addStages(reducers); err != nil {
		return nil, err
	}
	pipeline := c.pipeline.Optimize()
	if err := pipeline.CheckSize(); err != nil {
		return nil, err
	}
	return pipeline, c.checkJoin()
}

// parse reads the query until its names and bare words have their meaning.
func (c *compiler) parse() (err error) {
	if c.query, err = parseQuery(c.source, c.scope); err != nil {
		return err
	}
	c.scope = newScope(c.query, c.options.Classes)
	if c.query, err = parseQuery(c.source, c.scope); err != nil {
		return err
	}
	if err := c.narrow(); err != nil {
		return err
	}
	if err := c.settleWords(c.scope); err != nil || len(c.scope.isField) == 0 {
		return err
	}
	if c.query, err = parseQuery(c.source, c.scope); err != nil {
		return err
	}
	return c.narrow()
}

func (c *compiler) addStages(reducers []string) (err error) {
	if err := c.read(); err != nil {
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
	if c.having != nil {
		if reducers == nil {
			return c.failAt("HAVING", "HAVING tests the results of functions, and this query has none; use WHERE")
		}
		test, err := condition.FromTree(runnable(c.having.tree))
		if err != nil {
			return c.fail(c.having, "%v", err)
		}
		c.add("sigma", test.String())
	}
	return c.print()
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

// gather adds to needed the items that are no columns.
func (c *compiler) gather(sort string) error {
	if sort != "" && c.keys != nil {
		return c.failAt("ORDER", "ORDER BY orders the whole table and --sort ranks the records of one time; use one of them")
	}
	if err := c.chooseSort(sort); err != nil {
		return err
	}
	var keys []key
	for _, k := range c.keys {
		if k.nullsFirst && !isOfStream(pathOf(k.tree)) {
			isNull := binary(term{tree: k.tree}, "==", constantTerm("null")).tree
			keys = append(keys, key{item: &item{start: k.start, tree: isNull}, descending: true})
		}
		keys = append(keys, k)
	}
	c.keys = keys
	for _, k := range keys {
		c.needed = append(c.needed, k.item)
	}
	c.needed = slices.DeleteFunc(distinct(append(c.needed, c.sortBy, c.having)), func(it *item) bool { return it == nil })
	return nil
}

func (c *compiler) chooseSort(sort string) error {
	if i := slices.IndexFunc(c.items, func(it *item) bool { return it.heading == sort }); i >= 0 {
		c.sortBy = c.items[i]
	} else if sort != "" {
		p, err := newParser(sort, c.scope)
		if err != nil {
			return err
		}
		if c.sortBy, err = p.item(); err != nil {
			return err
		}
		if p.peek().kind != endToken {
			return p.fail(p.peek(), "--sort takes one column; --reverse turns the ranking around")
		}
	}
	return nil
}

// reducers returns those of phi and psi that the query needs, in the order that its nesting asks for.
func (c *compiler) reducers() (order []string, err error) {
	overTime, overRecords := c.spans != "", len(c.groups) > 0
	for _, it := range c.needed {
		overTime, overRecords = overTime || uses(it.tree, "phi"), overRecords || uses(it.tree, "psi")
		visit(it.tree, func(n *node) bool {
			outer := callOf(n).operator
			inner := map[string]string{"phi": "psi", "psi": "phi"}[outer]
			if outer != "" && uses(n, inner) {
				if order != nil && order[0] != inner {
					err = c.fail(it, "one query cannot nest its functions both ways, as sSUM(tMAX(x)) and tMAX(sSUM(x)) do; run two")
				}
				order = []string{inner, outer}
			}
			return outer == ""
		})
		if err != nil {
			return nil, err
		}
	}
	if c.items == nil && (overRecords || slices.ContainsFunc(c.needed, func(it *item) bool { return reduces(it.tree) })) {
		return nil, c.failAt("*", "a summary needs its columns named, as in SELECT owner, COUNT(*) GROUP BY owner")
	}
	if order == nil && overTime {
		order = append(order, "phi")
	}
	if len(order) < 2 && overRecords {
		order = append(order, "psi")
	}
	return order, nil
}

// read adds the stages that choose the window, the records and the paths.
func (c *compiler) read() error {
	tau := c.window.tau()
	for _, class := range c.classes {
		tau = tau.With("class", class)
	}
	if c.join != nil && c.classes != nil {
		tau = tau.With("class", c.join.class)
	}
	if c.pipeline = append(c.pipeline, tau); c.join != nil {
		if err := c.addJoin(); err != nil {
			return err
		}
	}
	if c.conditions != nil {
		var args []string
		for _, condition := range c.conditions {
			args = append(args, condition.String())
		}
		c.add("sigma", args...)
	}
	if c.items != nil && !slices.ContainsFunc(c.needed, func(it *item) bool { return guardsPath(it.tree) }) {
		c.add("pi", orKey(pathsOf(slices.Concat(c.needed, c.groups), ""))...)
	}
	return nil
}

// guardsPath reports whether n allows for a path that no record has, which a pi of that path would miss.
func guardsPath(n *node) bool {
	isNull := func(arg *node) bool { return arg.Equal(constantTerm("null").tree) }
	return n.Kind == expression.Binary && (n.Text == "??" || slices.ContainsFunc(n.Args, isNull)) || slices.ContainsFunc(n.Args, guardsPath)
}

// orKey gives pi an argument when there is nothing else to keep.
func orKey(paths []string) []string {
	if len(paths) == 0 {
		return []string{"@key"}
	}
	return paths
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
