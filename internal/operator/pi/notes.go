package pi

import (
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// note brings a begin line's list of fields up to date. belongs tells whether a formula is one of them, given those of the input.
func (o *projector) note(begin *stream.Event, list string, belongs func(*expression.Expr, []string) bool) *stream.Event {
	before := operator.ListOf(begin, list)
	after := slices.Clone(before)
	for _, f := range o.formulas {
		after = slices.DeleteFunc(after, func(name string) bool { return name == f.name })
		if belongs(f.expr, before) {
			after = append(after, f.name)
		}
	}
	return operator.WithList(begin, list, after)
}

func (o *projector) noteUnrepeated(begin *stream.Event) *stream.Event {
	if len(o.formulas) > 0 && slices.Contains(operator.ListOf(begin, header.Unrepeated), header.AsFollowed) {
		return operator.WithList(begin, header.Unrepeated, nil)
	}
	return o.note(begin, header.Unrepeated, isUnrepeated)
}

// noteClock is note for the formulas that read only the clock.
func (o *projector) noteClock(begin *stream.Event) *stream.Event {
	before := expression.ClockFieldsOf(begin)
	after := maps.Clone(before)
	for _, f := range o.formulas {
		delete(after, f.name)
		if tree := before.Expand(f.expr.Tree()); tree != nil {
			after[f.name] = tree
		}
	}
	return operator.WithList(begin, expression.ClockNote, after.Texts())
}

func isTimed(x *expression.Expr, timed []string) bool {
	return x.Timed() || slices.ContainsFunc(timed, record.Affecting(x.Selectors()))
}

func isMean(x *expression.Expr, means []string) bool { return scalesMean(x.Tree(), means) }

// scalesMean reports whether n is a mean that constants scale, round or stand in for. One that a field weighs, as DUR does, adds up well.
func scalesMean(n *expression.Node, means []string) bool {
	if n.Kind == expression.Path {
		return strings.HasSuffix(n.Text, ".PAVG") || slices.Contains(means, n.Text)
	}
	variables := variablesOf(n)
	return slices.Contains([]string{"*", "/", "??", "round"}, n.Text) && len(variables) == 1 && scalesMean(variables[0], means)
}

func isUnrepeated(x *expression.Expr, unrepeated []string) bool {
	return len(x.Selectors()) == 1 && operator.IsListed(x.Selectors()[0], unrepeated) && changesWithItsPath(x.Tree())
}

// changesWithItsPath reports whether n is a path that constants only scale or shift.
func changesWithItsPath(n *expression.Node) bool {
	variables := variablesOf(n)
	return n.Kind == expression.Path || slices.Contains([]string{"+", "-", "*", "/"}, n.Text) && len(variables) == 1 && changesWithItsPath(variables[0])
}

func variablesOf(n *expression.Node) []*expression.Node {
	return slices.DeleteFunc(slices.Clone(n.Args), func(arg *expression.Node) bool { return !arg.Has(expression.Path) })
}
