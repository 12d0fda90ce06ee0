// Package grouping reads the --by of psi and omega: a path, an expression, or NAME=EXPR.
package grouping

import (
	"regexp"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A By is one --by.
type By struct {
	Selectors []*record.Selector
	// Place is where a summary has the value, and Name that as an attribute.
	Place stream.Path
	Name  string

	formula *expression.Expr // nil if it is just a path
	first   int              // the number of its first selector in the operator's table
}

var (
	startsWithCall = regexp.MustCompile(`^\w+\(`)
	named          = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=([^=].*)$`)
)

// Parse takes an argument for a path if it can be one, else for an expression, else for the name of a
// field such as Max Temp. first is the place that its selectors will have among the operator's.
func Parse(arg string, first int) (*By, error) {
	if parts := named.FindStringSubmatch(arg); parts != nil {
		by, err := Parse(parts[2], first)
		if err != nil {
			return nil, err
		}
		by.Place, by.Name = stream.Path{{Field: parts[1]}}, parts[1]
		return by, nil
	}
	selector, pathErr := record.ParseSelector(arg)
	by := &By{first: first, Selectors: []*record.Selector{selector}}
	if _, err := stream.ParsePath(arg); err != nil && (pathErr != nil || !selector.IsKeyPart()) {
		by.formula, err = expression.Compile(arg, 0)
		if err != nil && startsWithCall.MatchString(arg) {
			return nil, err
		}
	}
	switch {
	case by.formula != nil && by.formula.Timed():
		return nil, fault.Usage("--by cannot read @time; compute the group first, as in: pi --keep 'g=%s' | psi --by g", arg)
	case by.formula != nil:
		by.Selectors, by.Place = by.formula.Selectors(), stream.Path{{Field: arg}}
	case pathErr != nil:
		return nil, pathErr
	case selector.IsKeyPart(): // the summary has a key of its own
		by.Place = stream.Path{{Field: arg[1:]}}
	default:
		by.Place = selector.Path()
	}
	by.Name = by.Place.String()
	return by, nil
}

// Check doubts an expression that has met only the wrong kinds of value. Call it at the end of the input.
func (by *By) Check(warn fault.Warn) error {
	if by.formula == nil {
		return nil
	}
	return by.formula.Check(warn)
}

// Begin takes the stream's begin line.
func (by *By) Begin(line *stream.Event) error {
	if by.formula == nil {
		return nil
	}
	zone, err := clock.ChooseZone("", line.Zone())
	by.formula.SetZone(zone)
	return err
}

// CheckClock refuses what Parse would with @time in place of a field, given the begin line. Only spans need no hours between them.
func (by *By) CheckClock(begin *stream.Event) error {
	if by.formula == nil || !expression.ClockFieldsOf(begin).TakenApart(by.formula) {
		return nil
	}
	return fault.Usage("--by cannot follow the hours of a field made of @time; compute the group first, as in: pi --keep 'g=%s' | psi --by g", by.formula.Source)
}

// Read returns a record's value, given those of all the operator's selectors.
func (by *By) Read(key string, values []value.Value) (value.Value, error) {
	if by.formula == nil {
		return values[by.first], nil
	}
	by.formula.Key = key
	return by.formula.Eval(values[by.first : by.first+len(by.Selectors)])
}
