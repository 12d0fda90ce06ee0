// Package condition is the one language for choosing records. sigma and
// tau --where parse it, and SQL's WHERE builds it as values:
//
//	c, err := condition.Parse(`lower(owner)!="ann"`)
//	paths := c.Selectors()
//	holds, err := c.Holds(record)
//
// A condition is the shorthand PATH=word or PATH!=word, or else an expression.
package condition

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// A Condition holds or fails for each record. It is not safe for concurrent use.
//
// Text such as a/b!=1 has two readings, since a/b may be the name of a field.
// Such a condition keeps both, and a record that has the field gets the first.
type Condition struct {
	// field and word are the shorthand. An expression has neither.
	field *record.Selector
	word  *word
	// expr is the whole condition or, if leftOnly is set, what word is compared with.
	expr     *expression.Expr
	leftOnly bool
	// mayBeAbsent is set if expr reads paths, and the left side is only names and operators.
	mayBeAbsent bool
	// flaw says why a name that looks like a call, such as lowr(owner), is no expression.
	flaw string
}

// FromTree returns the condition that an expression is neither false nor null.
func FromTree(tree *expression.Node) (*Condition, error) {
	expr, err := expression.New(tree)
	return &Condition{expr: expr}, err
}

// FromWord returns PATH=word, or PATH!=word if negated is set.
func FromWord(path, text string, negated bool) (*Condition, error) {
	if !readsAsPath(path) {
		path = expression.NewPath(path).Text
	}
	if path == expression.TimePath {
		return ofClock(newWord(path, text, negated))
	}
	field, err := record.ParseSelector(path)
	return &Condition{field: field, word: newWord(path, text, negated)}, err
}

// String returns the argument that Parse reads as an equal condition.
func (c *Condition) String() string {
	if c.word != nil {
		return c.word.String()
	}
	text := c.expr.Tree().String()
	if _, isShorthand := split(text); isShorthand {
		return "(" + text + ")"
	}
	return text
}

// Equal reports whether two conditions are the same tree.
func (c *Condition) Equal(other *Condition) bool {
	return c.leftOnly == other.leftOnly &&
		(c.word == nil) == (other.word == nil) && (c.word == nil || c.word.equal(other.word)) &&
		(c.expr == nil) == (other.expr == nil) && (c.expr == nil || c.expr.Tree().Equal(other.expr.Tree()))
}

// Selectors returns the paths that c reads, in either of its readings.
func (c *Condition) Selectors() (selectors []*record.Selector) {
	if c.field != nil {
		selectors = append(selectors, c.field)
	}
	if c.expr != nil {
		selectors = append(selectors, c.expr.Selectors()...)
	}
	return selectors
}

// Holds judges a record.
func (c *Condition) Holds(r *record.Record) (bool, error) {
	if c.word == nil {
		return c.expr.Holds(r)
	}
	var v []byte
	var err error
	if c.field != nil {
		v, err = c.field.Read(r)
	}
	if v == nil && err == nil && c.expr != nil && c.computes(r) {
		if !c.leftOnly {
			return c.expr.Holds(r)
		}
		v, err = c.expr.Value(r)
	}
	return c.word.holds(r.Key, v), err
}

// computes reports whether the expression applies to a record that lacks the field.
// It does not if it would only join paths that the record lacks too: yes/no!=yes
// holds where that field is absent, although the expression null!=null is false.
func (c *Condition) computes(r *record.Record) bool {
	if c.field == nil || !c.mayBeAbsent {
		return true
	}
	return slices.ContainsFunc(c.expr.Selectors(), func(s *record.Selector) bool {
		v, err := s.Read(r)
		return v != nil || err != nil
	})
}

// misses reports whether c's answers suffer if no record has the path. A reading
// that never applied misses nothing, as long as the other one found its paths.
func (c *Condition) misses(path string) bool {
	named := func(s *record.Selector) bool { return s.Text == path }
	switch {
	case c.field == nil || c.expr == nil:
		return slices.ContainsFunc(c.Selectors(), named)
	case c.field.Matched():
		return false
	case named(c.field):
		return len(c.expr.Selectors()) == 0 || c.mayBeAbsent && !slices.ContainsFunc(c.expr.Selectors(), (*record.Selector).Matched)
	}
	return slices.ContainsFunc(c.expr.Selectors(), named)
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

// Selectors returns the paths that any of the conditions reads.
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
		if c.expr != nil {
			exprs = append(exprs, c.expr)
		}
	}
	return expression.NewClock(exprs...)
}

// ReadClock reports whether the arguments are conditions of which one reads @time.
func ReadClock(args []string) bool {
	all, _ := ParseAll(args)
	return all.NewClock().Timed
}

// Holds tries every condition, so that each path gets its chance to match.
func (all All) Holds(r *record.Record) (bool, error) {
	every := true
	for _, c := range all {
		holds, err := c.Holds(r)
		if err != nil {
			return false, err
		}
		every = every && holds
	}
	return every, nil
}

// Report gives the warnings at the end of the input: of paths that no record
// had, and of values that did not suit. watch is over all.Selectors().
func (all All) Report(watch *record.Watch, warn fault.Warn) {
	watch.Report(func(w fault.Warning) {
		i := slices.IndexFunc(all, func(c *Condition) bool { return c.misses(w.Subject) })
		if i < 0 {
			return
		}
		if flaw := all[i].flaw; flaw != "" {
			w.Text += " (it is no expression: " + flaw + ")"
		}
		if all[i].expr != nil {
			w = expression.WithCure(w, all[i].expr)
		}
		warn(w)
	})
	for _, c := range all {
		if c.word != nil {
			c.word.report(warn)
		}
		if c.expr != nil {
			c.expr.Report(warn)
		}
	}
}
