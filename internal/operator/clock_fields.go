package operator

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// clockField, in a begin line, lists ClockFields as NAME=EXPR.
const clockField = "clock"

// ClockFields are those that pi computes from @time alone, with their formulas. A condition on one is a condition on the clock.
type ClockFields map[string]*expression.Node

// ClockFieldsOf reads a begin line.
func ClockFieldsOf(begin *stream.Event) ClockFields {
	fields := ClockFields{}
	for _, text := range ListOf(begin, clockField) {
		equals := record.IndexOutsidePath(text, '=')
		if tree, err := expression.Parse(text, equals+1); equals > 0 && err == nil {
			fields[text[:equals]] = tree
		}
	}
	return fields
}

// In returns a copy of a begin line that has these fields.
func (f ClockFields) In(begin *stream.Event) *stream.Event {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		texts = append(texts, name+"="+f[name].String())
	}
	return WithList(begin, clockField, texts)
}

// Expand returns a tree with each of the fields replaced by its formula, or nil unless it then reads @time and no other path.
func (f ClockFields) Expand(n *expression.Node) *expression.Node {
	switch {
	case n.Kind == expression.Path && n.Text == expression.TimePath:
		return n
	case n.Kind == expression.Path:
		return f[n.Text]
	case !n.Has(expression.Path):
		return nil
	case n.Kind == expression.Call: // a field does not move on with the hours for the sake of a later hour()
		f = nil
	}
	args := slices.Clone(n.Args)
	for i, arg := range args {
		if !arg.Has(expression.Path) {
			continue
		}
		if args[i] = f.Expand(arg); args[i] == nil {
			return nil
		}
	}
	return expression.NewNode(n.Kind, n.Text, args...)
}
