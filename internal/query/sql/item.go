package sql

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/internal/operator/psi"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

// An item is one column of a SELECT.
type item struct {
	start token
	// path is where the column's value is, which changes as stages are planned. It is empty for COUNT(*).
	path string
	// calls are the functions around the path, innermost first.
	calls []call
	// heading is the name of the column.
	heading string
	aliased bool
}

// A call is a function of phi, over time, or of psi, over the records.
type call struct{ operator, function string }

func (it *item) uses(operator string) bool {
	return slices.ContainsFunc(it.calls, func(c call) bool { return c.operator == operator })
}

func (p *parser) item() (*item, error) {
	it := &item{start: p.peek()}
	if err := p.operand(it, 0); err != nil {
		return nil, err
	}
	if p.peek().is("+", "-", "*", "/") {
		return nil, p.fail(p.peek(), "a column takes no arithmetic; take the pipeline that --explain prints, and compute with pi NAME=EXPR")
	}
	if it.heading = it.path; it.start.is("key", "time") && it.start.kind == wordToken && len(it.calls) == 0 {
		it.heading = it.start.text
	}
	for _, c := range it.calls {
		it.heading = resultOf(it.heading, c.function)
	}
	if !p.accept("AS") {
		return it, nil
	}
	name := p.next()
	switch {
	case name.kind == endToken || name.kind == symbolToken || name.text == "" || name.is(reserved...):
		return nil, p.fail(name, "expected a name for the column")
	case isOfStream(it.path):
		return nil, p.fail(name, "the column %s cannot be renamed", it.heading)
	case name.text == it.heading:
	case name.text == "time" || name.text == "key" || name.text[0] == '@' || strings.Contains(name.text, "["):
		return nil, p.fail(name, "a column's name cannot be time or key, start with @ or hold [; choose another")
	default:
		it.heading, it.aliased = name.text, true
	}
	return it, nil
}

func resultOf(path, function string) string {
	if path == "" {
		return function
	}
	return path + "." + function
}

// operand reads a path, or a function of an operand.
func (p *parser) operand(it *item, depth int) (err error) {
	name := p.peek()
	if name.kind != wordToken || !p.tokens[1].is("(") {
		if depth == 0 {
			it.path, err = p.path()
		} else {
			it.path, err = p.attribute()
		}
		return err
	}
	c, known := parseCall(name.text)
	if !known {
		return p.fail(name, "there is no function %s; over time there is t followed by one of %s, and over the records s followed by one of %s or P1 to P99",
			name.text, strings.Join(phi.Funcs, " "), strings.Join(psi.Funcs, " "))
	}
	p.tokens = p.tokens[2:]
	if c != (call{"psi", "CNT"}) || !p.accept("*") {
		if err := p.operand(it, depth+1); err != nil {
			return err
		}
	}
	if it.uses(c.operator) {
		return p.fail(name, "a column takes one function over time, such as tMAX, and one over the records, such as sSUM")
	}
	it.calls = append(it.calls, c)
	return p.expect(")")
}

// parseCall reads tMAX or sMAX. A name without either letter is over the records, as in SQL.
func parseCall(name string) (c call, known bool) {
	whole, rest := reduction.ParseFunc(name).Name, reduction.ParseFunc(name[1:]).Name
	switch {
	case psi.Knows(whole):
		return call{"psi", whole}, true
	case strings.EqualFold(name[:1], "s") && psi.Knows(rest):
		return call{"psi", rest}, true
	}
	return call{"phi", rest}, strings.EqualFold(name[:1], "t") && slices.Contains(phi.Funcs, rest)
}
