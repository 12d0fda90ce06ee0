// Package sql turns the DeltaDB paper's SQL into a pipeline of the operators:
//
//	pipeline, err := sql.Compile("SELECT sSUM(tMAX(workers)) BY SPANS OF 1 HOUR", "", warn)
//	fmt.Println(pipeline) // tau --attrs workers | phi h1 workers,MAX | psi workers.MAX,SUM | nu workers.MAX.SUM
package sql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// A compiler adds stages to a pipeline, and keeps track of where they leave each column's value.
type compiler struct {
	*query
	source   string
	pipeline plan.Pipeline
	// columns are the items, and then the one that is sorted by if it is not among them.
	columns []*item
	sortBy  *item
	copies  int
}

// Compile returns the pipeline for a query. sort, if not empty, names the column
// that nu ranks by, or is one as SELECT takes them. The error is a usage error.
func Compile(source, sort string, warn fault.Warn) (plan.Pipeline, error) {
	p, err := newParser(source)
	if err != nil {
		return nil, err
	}
	q, err := p.query()
	if err != nil {
		return nil, err
	}
	c := &compiler{query: q, source: source, columns: slices.Clone(q.items)}
	if err := c.chooseSort(sort); err != nil {
		return nil, err
	}
	order, err := c.order()
	if err != nil {
		return nil, err
	}
	if slices.Equal(order, []string{"psi"}) && (q.at == "" || q.plus != "") && !slices.ContainsFunc(q.items, func(it *item) bool { return it.path == "@time" }) {
		warn.Printf("this summarises the records at each instant, and has a row for each change; add AT now for one moment, " +
			"nest as in MAX(tMAX(x)) for the whole window, or select time")
	}
	c.read()
	for _, reducer := range order {
		if reducer == "phi" {
			c.reduce(operator.Call{Name: "phi", Args: []string{cmp.Or(q.spans, "all")}})
		} else if err := c.summarise(); err != nil {
			return nil, err
		}
	}
	if err := c.print(); err != nil {
		return nil, err
	}
	return c.pipeline.Optimize(), nil
}

func (c *compiler) add(name string, args ...string) {
	c.pipeline = append(c.pipeline, operator.Call{Name: name, Args: args})
}

// fail returns an error about a column.
func (c *compiler) fail(it *item, format string, args ...any) error {
	if !slices.Contains(c.items, it) {
		return fault.Usage("--sort: "+format, args...)
	}
	return fault.At(c.source, it.start.offset, format, args...)
}

func (c *compiler) chooseSort(sort string) error {
	if i := slices.IndexFunc(c.items, func(it *item) bool { return it.heading == sort }); i >= 0 {
		c.sortBy = c.items[i]
	} else if sort != "" {
		p, err := newParser(sort)
		if err != nil {
			return err
		}
		if c.sortBy, err = p.item(); err != nil {
			return err
		}
		if p.peek().kind != endToken {
			return p.fail(p.peek(), "--sort takes one column; --reverse turns the ranking around")
		}
		c.columns = append(c.columns, c.sortBy)
	}
	return nil
}

// order returns the reducers that the query needs, in the order that its nesting asks for.
func (c *compiler) order() (order []string, err error) {
	overTime, overRecords := c.spans != "", len(c.groups) > 0
	for _, it := range c.columns {
		overTime, overRecords = overTime || it.uses("phi"), overRecords || it.uses("psi")
		if len(it.calls) < 2 {
			continue
		}
		if order != nil && order[0] != it.calls[0].operator {
			return nil, c.fail(it, "one query cannot nest its functions both ways, as sSUM(tMAX(x)) and tMAX(sSUM(x)) do; run two")
		}
		order = []string{it.calls[0].operator, it.calls[1].operator}
	}
	if c.items == nil && (overRecords || c.sortBy != nil && len(c.sortBy.calls) > 0) {
		return nil, fault.At(c.source, strings.Index(c.source, "*"), "a summary needs its columns named, as in SELECT owner, COUNT(*) GROUP BY owner")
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
func (c *compiler) read() {
	tau := operator.Call{Name: "tau"}
	if c.plus != "" {
		tau.Args = []string{c.at, c.plus}
	} else if c.at != "" {
		tau = tau.With("at", c.at)
	}
	for _, class := range c.classes {
		tau = tau.With("class", class)
	}
	if c.pipeline = append(c.pipeline, tau); c.conditions != nil {
		var args []string
		for _, condition := range c.conditions {
			args = append(args, condition.String())
		}
		c.add("sigma", args...)
	}
	if c.items != nil {
		c.add("pi", orKey(distinct(append(pathsOf(c.columns), c.groups...)))...)
	}
}

// pathsOf returns the paths that items read from a record's value.
func pathsOf(items []*item) (paths []string) {
	for _, it := range items {
		if it.path != "" && !isOfStream(it.path) && !selectorOf(it.path).IsKeyPart() {
			paths = append(paths, it.path)
		}
	}
	return paths
}

// orKey gives pi an argument when there is nothing else to keep.
func orKey(paths []string) []string {
	if len(paths) == 0 {
		return []string{"@key"}
	}
	return paths
}

func distinct(texts []string) (first []string) {
	for _, text := range texts {
		if !slices.Contains(first, text) {
			first = append(first, text)
		}
	}
	return first
}

// reduce adds phi or psi, with the functions that are next in each column.
func (c *compiler) reduce(stage operator.Call) {
	var reduced, carried []*item
	for _, it := range c.columns {
		if len(it.calls) > 0 && it.calls[0].operator == stage.Name {
			reduced = append(reduced, it)
		} else {
			carried = append(carried, it)
		}
	}
	c.copyAside(reduced, append(pathsOf(carried), c.groups...))
	var args []string
	for _, it := range reduced {
		function := it.calls[0].function
		args = append(args, strings.TrimPrefix(it.path+","+function, ","))
		it.path, it.calls = resultOf(it.path, function), it.calls[1:]
	}
	stage.Args = append(stage.Args, distinct(args)...)
	c.pipeline = append(c.pipeline, stage)
}

// copyAside gives a name of its own to each reduced path that is also wanted
// for something else, since x.MAX takes the place of x.
func (c *compiler) copyAside(reduced []*item, wanted []string) {
	paths := distinct(pathsOf(reduced))
	pi := operator.Call{Name: "pi"}.WithSwitch("keep")
	for i, path := range paths {
		if !slices.ContainsFunc(slices.Concat(wanted, paths[:i], paths[i+1:]), func(other string) bool { return overlap(path, other) }) {
			continue
		}
		name := c.freshName()
		pi.Args = append(pi.Args, name+"="+inExpression(path))
		for _, it := range reduced {
			if it.path == path {
				it.path = name
			}
		}
	}
	if pi.Args != nil {
		c.pipeline = append(c.pipeline, pi)
	}
}

func (c *compiler) freshName() string {
	for {
		c.copies++
		if name := "_" + strconv.Itoa(c.copies); !strings.Contains(c.source, name) {
			return name
		}
	}
}

// selectorOf parses a path that the lexer has already checked.
func selectorOf(path string) *record.Selector {
	selector, _ := record.ParseSelector(path)
	return selector
}

// overlap reports whether writing at one path may change what the other reads.
func overlap(a, b string) bool {
	other := selectorOf(b)
	return slices.ContainsFunc(selectorOf(a).Paths(), func(reading stream.Path) bool { return other.Affected(reading.String()) })
}

// summarise adds psi, which leaves nothing but its results and what it groups by.
func (c *compiler) summarise() error {
	psi := operator.Call{Name: "psi"}
	for _, path := range distinct(c.groups) {
		psi = psi.With("by", path)
	}
	var grouped []*item
	for _, it := range c.columns {
		switch {
		case it.uses("psi") || isOfStream(it.path):
		case slices.Contains(c.groups, it.path):
			grouped = append(grouped, it)
		default:
			return c.fail(it, "%s has a value for each record, but a row is a summary of many; put it in a function such as sMAX, or its path in GROUP BY", it.heading)
		}
	}
	c.reduce(psi)
	for _, it := range grouped {
		if !selectorOf(it.path).IsKeyPart() {
			continue
		}
		// A summary has a key of its own, so psi writes the records' as a field.
		if it.path = it.path[1:]; it.path == "key" {
			it.path = `["key"]`
		}
		if !it.aliased && len(it.calls) == 0 {
			it.heading = it.path
		}
	}
	c.groups = nil
	return nil
}

// print adds nu, after a pi if the columns' values are not yet under their headings.
func (c *compiler) print() error {
	var kept, renamed []*item
	for i, it := range c.columns {
		if slices.ContainsFunc(c.columns[:i], func(other *item) bool { return other.heading == it.heading && other.path != it.path }) {
			return c.fail(it, "two columns would be named %s; give one another name with AS", it.heading)
		}
		if it.heading == it.path || it.heading == "key" || it.heading == "time" {
			kept = append(kept, it)
		} else {
			renamed = append(renamed, it)
		}
	}
	args := pathsOf(kept)
	for _, it := range renamed {
		if slices.ContainsFunc(pathsOf(kept), func(path string) bool { return overlap(fieldNamed(it.heading), path) }) {
			return c.fail(it, "the name %s is part of another column's path; give that column a name with AS too", it.heading)
		}
		args = append(args, fieldNamed(it.heading)+"="+inExpression(it.path))
	}
	if renamed != nil {
		c.add("pi", distinct(args)...)
	}
	nu := operator.Call{Name: "nu"}
	for _, it := range c.items {
		nu.Args = append(nu.Args, it.heading)
	}
	if c.sortBy != nil {
		nu = nu.With("sort", c.sortBy.heading)
	}
	c.pipeline = append(c.pipeline, nu)
	return nil
}

// fieldNamed returns the path of the top-level field that nu finds by this literal name.
func fieldNamed(heading string) string { return stream.Path{{Field: heading}}.String() }
