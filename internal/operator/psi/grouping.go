package psi

import (
	"regexp"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A grouping is one --by.
type grouping struct {
	// formula is nil if it is just a path.
	formula   *expression.Expr
	selectors []*record.Selector
	first     int // the number of its first selector in the table
	// place is where a summary has the value, and name that as an attribute.
	place stream.Path
	name  string
}

var startsWithCall = regexp.MustCompile(`^\w+\(`)

// parseGrouping takes an argument for a path if it can be one, else for an expression, else for the name of a field such as Max Temp.
func parseGrouping(arg string, first int) (*grouping, error) {
	selector, pathErr := record.ParseSelector(arg)
	by := &grouping{first: first, selectors: []*record.Selector{selector}}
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
		by.selectors, by.place = by.formula.Selectors(), stream.Path{{Field: arg}}
	case pathErr != nil:
		return nil, pathErr
	case selector.IsKeyPart(): // the summary has a key of its own
		by.place = stream.Path{{Field: arg[1:]}}
	default:
		by.place = selector.Path()
	}
	by.name = by.place.String()
	return by, nil
}

func (by *grouping) begin(line *stream.Event) error {
	if by.formula == nil {
		return nil
	}
	zone, err := clock.ChooseZone("", line.Zone())
	by.formula.SetZone(zone)
	return err
}

// read returns a record's value, given those of all the table's selectors.
func (by *grouping) read(key string, values []value.Value) (value.Value, error) {
	if by.formula == nil {
		return values[by.first], nil
	}
	by.formula.Key = key
	return by.formula.Eval(values[by.first : by.first+len(by.selectors)])
}
