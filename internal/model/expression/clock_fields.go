package expression

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// ClockNote, in a begin line, lists ClockFields as NAME=EXPR.
const ClockNote = "clock"

// ClockFields are those that pi computes from @time alone, with their formulas. A condition on one is a condition on the clock.
type ClockFields map[string]*Node

// ClockFieldsOf reads a begin line.
func ClockFieldsOf(begin *stream.Event) ClockFields {
	fields := ClockFields{}
	for _, text := range header.Texts(begin.Field(ClockNote)) {
		equals := record.IndexOutsidePath(text, '=')
		if tree, err := Parse(text, equals+1); equals > 0 && err == nil {
			fields[text[:equals]] = tree
		}
	}
	return fields
}

// Texts returns the list for a ClockNote.
func (f ClockFields) Texts() (texts []string) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		texts = append(texts, name+"="+f[name].String())
	}
	return texts
}

// Expand returns a tree with each of the fields replaced by its formula, or nil unless it then reads @time and no other path.
func (f ClockFields) Expand(n *Node) *Node {
	switch {
	case n.Kind == Path && n.Text == TimePath:
		return n
	case n.Kind == Path:
		return f[n.Text]
	case !n.Has(Path) || n.Kind == Call && n.Text == "prev":
		return nil
	}
	args := slices.Clone(n.Args)
	for i, arg := range args {
		if !arg.Has(Path) {
			continue
		}
		if args[i] = f.Expand(arg); args[i] == nil {
			return nil
		}
	}
	return NewNode(n.Kind, n.Text, args...)
}

// lags reports whether a field stands still while the hours go by, as now=@time does between instants.
func (f ClockFields) lags(name string) bool {
	return f[name] != nil && f[name].calendarUnit(isTime) == noCalendar
}

// TakenApart reports whether x takes the hour or the day of a field that lags.
func (f ClockFields) TakenApart(x *Expr) bool { return x.tree.calendarUnit(f.lags) != noCalendar }

// A renewedInput is a field that lags, and so is computed again by the expression that reads it.
type renewedInput struct {
	slot    int
	formula *Expr
}

// follow lets the hour of a field that lags move on as that of @time does.
func (c *Clock) follow(fields ClockFields) {
	for _, x := range c.exprs {
		if !fields.TakenApart(x) {
			continue
		}
		c.calendar = max(c.calendar, x.tree.calendarUnit(fields.lags))
		for slot, in := range x.inputs {
			if in.Earlier || !fields.lags(in.Selector.Text) {
				continue
			}
			if formula, err := New(fields[in.Selector.Text]); err == nil && len(formula.inputs) == 0 { // as each is that pi has noted
				x.renewed, c.exprs = append(x.renewed, renewedInput{slot, formula}), append(c.exprs, formula)
				c.Timed, c.ReadsInstants, c.needsZone = true, true, true
			}
		}
	}
}

// renew brings the inputs that lag up to the clock, if the record has them.
func (x *Expr) renew() {
	x.in = slices.Clone(x.in)
	for _, r := range x.renewed {
		if v, err := r.formula.Eval(nil); err == nil && x.in[r.slot].Kind() != value.Absent {
			x.in[r.slot] = v
		}
	}
}
