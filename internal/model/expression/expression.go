// Package expression evaluates the conditions of sigma and the formulas of pi:
//
//	x, err := expression.Compile(`load5>2 && owner in ["ann","bo"]`, 0)
//	holds, err := x.Holds(record)
//
// expr-lang/expr parses and runs them. This package gives it the product's
// paths, and operators that an absent or odd value cannot break.
package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// An Expr is a compiled expression. It is not safe for concurrent use.
type Expr struct {
	source   string
	inputs   []input
	onlyPath bool
	program  *vm.Program
	machine  vm.VM
	env      map[string]any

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
	x := &Expr{source: strings.TrimSpace(arg[offset:]), env: map[string]any{}}
	if x.source == "" {
		return nil, fault.At(arg, offset, "expected an expression")
	}
	r := rewriter{expr: x, arg: arg, at: offset}
	if err := r.run(); err != nil {
		return nil, err
	}
	x.onlyPath = len(x.inputs) == 1 && x.inputs[0].selector.Text == x.source
	patch := &patcher{}
	program, err := expr.Compile(string(r.text), append(x.functions(), expr.Patch(patch), expr.Optimize(false))...)
	if patch.err != nil {
		err = patch.err
	}
	if located, ok := errors.AsType[*file.Error](err); ok {
		return nil, fault.At(arg, r.origin(located.From), "bad expression: %s", r.restore(located.Message))
	} else if err != nil {
		return nil, fault.At(arg, offset, "bad expression: %v", err)
	}
	x.program = program
	return x, nil
}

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
		x.env[in.name] = decode(v)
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
