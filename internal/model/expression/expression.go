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
	"cmp"
	"errors"
	"fmt"
	"slices"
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

	clock                       *Clock
	past                        Past
	timed, needsZone, readsPast bool

	budget
	key string // of the record being judged
	// notDate tells of text that was put in order with a date, and hidesClock of a record with a field named @time.
	notDate, hidesClock string

	misfits     int
	firstMisfit string
	comparisons []*comparison
}

// An input is a path that the expression reads, under the name that expr knows it by.
type input struct {
	name     string
	selector *record.Selector
	isClock  bool
	earlier  func(key string) []byte // set for prev(PATH)
}

// A Past is asked once for each path in prev(PATH), and returns what reads its earlier value for a key.
type Past func(*record.Selector) func(key string) []byte

// PrevOnlyInPi is why an expression without a Past refuses prev.
const PrevOnlyInPi = "prev works only in pi; compute it first, as in: pi --keep 'was=prev(x)' | sigma 'x > was'"

// Compile reads the expression that starts at the given offset of an argument.
// Its error is a usage error with a caret.
func Compile(arg string, offset int) (*Expr, error) { return CompileWithPast(arg, offset, nil) }

// CompileWithPast is Compile for an operator that can answer prev(PATH).
func CompileWithPast(arg string, offset int, past Past) (*Expr, error) {
	tree, err := parse(arg, offset)
	if err != nil {
		return nil, err
	}
	x := &Expr{tree: tree, source: strings.TrimSpace(arg[offset:]), env: map[string]any{}, past: past}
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
func (x *Expr) Holds(r *record.Record) (holds bool, err error) {
	defer x.catch(&err)
	result, err := x.run(r)
	return truthy(result), err
}

// Value returns x's value for r as JSON, or nil if it has none.
func (x *Expr) Value(r *record.Record) (_ []byte, err error) {
	if x.onlyPath {
		if v, err := x.inputs[0].selector.Read(r); v != nil || !x.timed {
			return v, err // keeps its digits, and null
		}
	}
	if x.tree.Kind == Call && x.readsPast && x.tree.Text == "prev" {
		return x.inputs[0].earlier(r.Key), nil // as does prev(PATH) alone
	}
	defer x.catch(&err)
	result, err := x.run(r)
	if result == nil {
		return nil, err
	}
	x.weighAll("the result", result, 0)
	return encode(result), nil
}

func (x *Expr) run(r *record.Record) (any, error) {
	x.key, x.budget = r.Key, budget{left: baseBudget}
	for i := range x.inputs {
		in := &x.inputs[i]
		v, err := in.selector.Read(r)
		switch {
		case err != nil:
			return nil, err
		case in.earlier != nil:
			v = in.earlier(r.Key)
		case in.isClock && v == nil:
			x.env[in.name] = x.clock.now.In(x.clock.zone)
			continue
		case in.isClock:
			x.hidesClock = cmp.Or(x.hidesClock, r.Key)
		}
		if x.env[in.name], err = x.input(v); err != nil {
			return nil, fmt.Errorf("%s: %s is nested deeper than the limit of %d levels", r.Key, in.selector.Text, stream.MaxDepth)
		}
	}
	misfits := x.misfits
	result, err := x.machine.Run(x.program, x.env)
	if err != nil && x.refusal == "" {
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
	x.left -= sortCost // the next payment notices
	if x.misfits++; x.misfits == 1 {
		x.firstMisfit = fmt.Sprintf(format, args...)
	}
	return nil
}

// WithCure adds to the warning of a missing path how to write a list, if it may have been meant as one.
func WithCure(w fault.Warning, exprs ...*Expr) fault.Warning {
	step, end, err := stream.ScanStep(w.Subject, 0, true)
	if err == nil && end == len(w.Subject) && w.Subject[0] == '[' && step.Position == 0 &&
		slices.ContainsFunc(exprs, func(x *Expr) bool { _, reads := x.env["."+w.Subject]; return reads }) {
		w.Text += "; for a list of one string, write " + w.Subject[:end-1] + ",]"
	}
	return w
}

// Report warns if values did not suit the operations on them.
func (x *Expr) Report(warn fault.Warn) {
	if x.misfits > 0 {
		warn.Printf("%s: %s had no result; the first was %s", x.source, fault.Count(x.misfits, "operation"), x.firstMisfit)
	}
	if x.notDate != "" {
		warn.About(fault.NotDate, x.source, `%s: a date was compared with text that is no ISO date, such as %s; `+
			`read that with a layout, as in date(PATH, "%%m/%%d/%%Y")`, x.source, x.notDate)
	}
	if x.hidesClock != "" {
		warn.Printf(`%s: %s has a field named @time, which was read in place of the stream's clock; `+
			`write ["@time"] for the field, or remove it with pi --drop @time`, x.source, x.hidesClock)
	}
	for _, c := range x.comparisons {
		if !c.fitted && c.firstClash != "" {
			warn.Printf("%s: %s", x.source, c.firstClash)
		}
	}
}
