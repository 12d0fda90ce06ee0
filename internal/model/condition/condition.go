// Package condition is the one language for choosing records. sigma and
// tau --where parse it, and SQL's WHERE builds it as values:
//
//	c, err := condition.Parse(`lower(owner)!="ann"`)
//	holds, err := c.Test(values) // in the order of c.Inputs()
//
// A condition is an expression, or the shorthand PATH=word, which stands for PATH=="word".
package condition

import (
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// A Condition holds or fails for each record. It is not safe for concurrent use.
type Condition struct {
	*expression.Expr
	word *word // nil for an expression
	name *name // set if the left side may be a field's name, although it looks computed
	room []value.Value
}

// FromTree returns the condition that an expression is neither false nor null.
func FromTree(tree *expression.Node) (*Condition, error) {
	x, err := expression.New(tree)
	if err != nil {
		return nil, err
	}
	if _, isShorthand := split(x.Source); isShorthand {
		x.Source = "(" + x.Source + ")"
	}
	return &Condition{Expr: x}, nil
}

// String returns the argument that Parse reads as the same condition.
func (c *Condition) String() string { return c.Source }

// Test judges a record by its values for the Inputs.
func (c *Condition) Test(in []value.Value) (bool, error) {
	if c.name != nil {
		if holds, applies, err := c.name.judge(c.Key, in); applies || err != nil {
			return holds, err
		}
	}
	holds, err := c.Expr.Test(in)
	if c.word != nil && !c.word.found {
		c.word.observe(c.Key, in, holds)
	}
	return holds, err
}

// Check doubts what the records so far do not bear out. Call it at the end of the input.
func (c *Condition) Check(warn fault.Warn) error {
	if c.name != nil && c.name.seen {
		return c.name.Check(warn)
	}
	if c.word != nil {
		if err := c.word.check(warn); err != nil {
			return err
		}
	}
	return c.Expr.Check(warn)
}

// All is some conditions that must hold together.
type All []*Condition

// ParseAll reads a condition from each argument.
func ParseAll(args []string) (All, error) {
	all := make(All, len(args))
	for i, arg := range args {
		var err error
		if all[i], err = Parse(arg); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Selectors returns the paths that the conditions read, one condition after another.
func (all All) Selectors() (selectors []*record.Selector) {
	for _, c := range all {
		selectors = append(selectors, c.Selectors()...)
	}
	return selectors
}

// NewClock returns the clock that the conditions read from now on.
func (all All) NewClock() *expression.Clock {
	var exprs []*expression.Expr
	for _, c := range all {
		exprs = append(exprs, c.Expr)
	}
	return expression.NewClock(exprs...)
}

// ReadClock reports whether the arguments are conditions of which one reads @time.
func ReadClock(args []string) bool {
	all, _ := ParseAll(args)
	return all.NewClock().Timed
}

// Test judges the record with the given key by its values for the Selectors.
// It stops at the first condition that fails, so that one can guard the next.
func (all All) Test(key string, in []value.Value) (bool, error) {
	for _, c := range all {
		n := len(c.Inputs())
		c.Key = key
		if holds, err := c.Test(in[:n]); !holds || err != nil {
			return false, err
		}
		in = in[n:]
	}
	return true, nil
}

// Holds is Test for a record. It reads every path, so that each gets its chance to match.
func (all All) Holds(r *record.Record) (holds bool, err error) {
	holds = true
	for _, c := range all {
		if c.room, err = c.Read(r, c.room); err == nil && holds {
			holds, err = c.Test(c.room)
		}
		if err != nil {
			return false, err
		}
	}
	return holds, nil
}

// Check returns the first error from a condition's Check.
func (all All) Check(warn fault.Warn) error {
	for _, c := range all {
		if err := c.Check(warn); err != nil {
			return err
		}
	}
	return nil
}
