// Package expression evaluates the conditions of sigma and the formulas of pi:
//
//	x, err := expression.Compile(`load5>2 && owner in ["ann","bo"]`, 0)
//	holds, err := x.Holds(record)
//
// An expression is a tree of Nodes, which is parsed from text or built as values.
// expr-lang/expr does the parsing and the running. This package gives it the
// product's paths, and operators that an absent or odd value cannot break.
package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
	"github.com/valyala/fastjson"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// An Expr is a compiled expression. It is not safe for concurrent use.
type Expr struct {
	tree     *Node
	source   string
	inputs   []input
	onlyPath bool
	program  *vm.Program
	machine  vm.VM
	env      map[string]any
	parser   fastjson.Parser

	misfits     int
	firstMisfit string
	comparisons []*comparison
}

// An input is a path that the expression reads, under the name that expr knows it by.
type input struct {
	name     string
	selector *record.Selector
}

// Compile reads the expression that starts at the given offset of an argument.
// Its error is a usage error with a caret.
func Compile(arg string, offset int) (*Expr, error) {
	tree, err := parse(arg, offset)
	if err != nil {
		return nil, err
	}
	x := &Expr{tree: tree, source: strings.TrimSpace(arg[offset:]), env: map[string]any{}}
	x.onlyPath = tree.Kind == Path && tree.Text == x.source
	err = x.compile()
	if located, ok := errors.AsType[*file.Error](err); ok {
		return nil, fault.At(arg, max(offset, located.From), "bad expression: %s", located.Message)
	} else if err != nil {
		return nil, fault.At(arg, offset, "bad expression: %v", err)
	}
	return x, nil
}

// New compiles a tree that was built as values. Its error is one line, with no position.
func New(tree *Node) (*Expr, error) {
	x := &Expr{tree: tree, env: map[string]any{}}
	err := x.compile()
	if located, ok := errors.AsType[*file.Error](err); ok {
		return nil, errors.New(located.Message)
	} else if err != nil {
		return nil, err
	}
	x.source = tree.String()
	return x, nil
}

// Tree returns what x was compiled from.
func (x *Expr) Tree() *Node { return x.tree }

// Selectors returns the paths that x reads.
func (x *Expr) Selectors() []*record.Selector {
	selectors := make([]*record.Selector, len(x.inputs))
	for i, in := range x.inputs {
		selectors[i] = in.selector
	}
	return selectors
}

// Holds reports whether x is neither false nor null for r.
func (x *Expr) Holds(r *record.Record) (bool, error) {
	result, err := x.run(r)
	return truthy(result), err
}

// Value returns x's value for r as JSON, or nil if it has none.
func (x *Expr) Value(r *record.Record) ([]byte, error) {
	if x.onlyPath {
		return x.inputs[0].selector.Read(r) // keeps its digits, and null
	}
	result, err := x.run(r)
	if result == nil {
		return nil, err
	}
	return encode(result), nil
}

func (x *Expr) run(r *record.Record) (any, error) {
	for _, in := range x.inputs {
		v, err := in.selector.Read(r)
		if err != nil {
			return nil, err
		}
		if x.env[in.name], err = decode(&x.parser, v); err != nil {
			return nil, fmt.Errorf("%s: %s is nested deeper than the limit of %d levels", r.Key, in.selector.Text, stream.MaxDepth)
		}
	}
	misfits := x.misfits
	result, err := x.machine.Run(x.program, x.env)
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		result = x.misfit("%s", reason)
	}
	if misfits == 0 && x.misfits > 0 {
		x.firstMisfit += " in " + r.Key
	}
	return result, nil
}

// misfit notes an operation that did not suit its values, and returns its result: null.
func (x *Expr) misfit(format string, args ...any) any {
	if x.misfits++; x.misfits == 1 {
		x.firstMisfit = fmt.Sprintf(format, args...)
	}
	return nil
}

// Report warns if values did not suit the operations on them.
func (x *Expr) Report(warn fault.Warn) {
	if x.misfits > 0 {
		warn.Printf("%s: %s had no result; the first was %s", x.source, fault.Count(x.misfits, "operation"), x.firstMisfit)
	}
	for _, c := range x.comparisons {
		if !c.fitted && c.firstClash != "" {
			warn.Printf("%s: %s", x.source, c.firstClash)
		}
	}
}
