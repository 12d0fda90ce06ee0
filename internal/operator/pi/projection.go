package pi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A projection is what a call of pi asks for.
type projection struct {
	kept, dropped []*record.Selector
	formulas      []formula
	keepsRest     bool

	// written are the paths of the formulas, and replaced those of them whose old content is removed.
	written, replaced []stream.Path
	// reachedFields are the top-level fields in which something is dropped or computed, and removedFields those that go wholly.
	reachedFields, removedFields []string
	// isApart is set if no path that is kept, dropped or computed bears on another.
	isApart bool
	// picks is set if all that is asked for is some top-level fields.
	picks bool
}

type formula struct {
	path stream.Path
	name string
	expr *expression.Expr
	// Its inputs are this range of the selectors.
	from, to int

	// These are of the update under way.
	isDue   bool
	results []flow.Point
}

func (f *formula) eval(key string, values []value.Value) (value.Value, error) {
	f.expr.Key = key
	return f.expr.Eval(values[f.from:f.to])
}

func parseProjection(call operator.Call) (p projection, err error) {
	p.keepsRest = call.Has("keep") || len(call.Args) == 0
	for _, arg := range call.Args {
		if err := p.parse(arg); err != nil {
			return p, err
		}
	}
	for _, arg := range call.Values("drop") {
		selector, err := record.ParsePatternSelector(arg)
		if err != nil {
			return p, err
		}
		if selector.IsKeyPart() {
			return p, fault.At(arg, 0, `a record always has its key; write ["%s"] for a field of that name`, arg)
		}
		p.dropped = append(p.dropped, selector)
	}
	p.findOverlaps()
	p.picks = p.onlyKeeps() && p.isApart && !slices.ContainsFunc(p.kept, func(s *record.Selector) bool {
		return len(s.Paths()) > 1 || !record.IsField(s.Name())
	})
	return p, nil
}

func (p *projection) parse(arg string) error {
	name, equals := arg, record.IndexOutsidePath(arg, '=')
	if equals >= 0 {
		name = arg[:equals]
	}
	selector, err := record.ParseSelector(strings.TrimSpace(name))
	if err != nil {
		return err
	}
	if equals < 0 {
		if !selector.IsKeyPart() { // the key is kept anyway
			p.kept = append(p.kept, selector)
		}
		return nil
	}
	if selector.Text == "" || selector.IsKeyPart() || strings.ContainsAny(name[len(name)-1:], "<>!") || strings.HasPrefix(arg[len(name):], "==") {
		return fault.At(arg, 0, "a formula needs a name of its own, as in busy='load>2'; sigma is what selects records")
	}
	path := selector.Path()
	if i := slices.IndexFunc(p.written, func(other stream.Path) bool { return overlap(path, other) }); i >= 0 {
		return fault.At(arg, 0, "this would overwrite %s; give it another name", p.written[i])
	}
	if path[len(path)-1].Position == 0 { // an element stays if its formula has no value
		p.replaced = append(p.replaced, path)
	}
	expr, err := expression.CompileWithPrev(arg, len(name)+1)
	p.formulas, p.written = append(p.formulas, formula{path: path, name: path.String(), expr: expr}), append(p.written, path)
	return err
}

func (p *projection) onlyKeeps() bool { return !p.keepsRest && len(p.formulas)+len(p.dropped) == 0 }

func overlap(a, b stream.Path) bool { return a.HasPrefix(b) || b.HasPrefix(a) }

func startsInField(path stream.Path) bool { return len(path) > 0 && path[0].Position == 0 }

// liesInField is startsInField for an attribute's name.
func liesInField(name string) bool { return name != "" && (name[0] != '[' || name[1] == '"') }

func (p *projection) findOverlaps() {
	p.isApart = len(p.replaced) == len(p.written)
	reach := func(readings ...stream.Path) {
		for _, path := range readings {
			p.isApart = p.isApart && startsInField(path)
			p.reachedFields = append(p.reachedFields, path[:min(1, len(path))].String())
		}
		if len(readings) == 1 && len(readings[0]) == 1 {
			p.removedFields = append(p.removedFields, readings[0].String())
		}
	}
	for _, path := range p.written {
		reach(path)
	}
	for _, selector := range p.dropped {
		reach(selector.Paths()...)
	}
	if p.keepsRest {
		return
	}
	var others []stream.Path
	for _, selector := range p.kept {
		for _, path := range selector.Paths() {
			p.isApart = p.isApart && startsInField(path) && !slices.Contains(p.reachedFields, path[:1].String()) &&
				!slices.ContainsFunc(others, func(other stream.Path) bool { return overlap(path, other) })
		}
		others = append(others, selector.Paths()...)
	}
	p.isApart = p.isApart && len(p.dropped) == 0
}
