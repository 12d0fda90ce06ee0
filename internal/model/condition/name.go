package condition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A name is the other reading of a left side such as km/h or len(cm), as the name of a field.
// One reading must serve for all records.
type name struct {
	*Condition // of the field
	arg, text  string
	// slots are where the condition with the computed reading has this one's inputs. The operands come before them.
	slots    []int
	operands int
	// bare is set if the left side is only names and operators. With none of those names either, the field is absent.
	bare           bool
	seen, computed bool
}

// withName gives c the reading of its left side as a field.
func (s sides) withName(c *Condition, left *expression.Node) *Condition {
	path := stream.Path{{Field: s.left}}
	field, err := s.compare(&expression.Node{Kind: expression.Path, Text: s.left})
	if err != nil {
		return c
	}
	c.name = &name{Condition: field, arg: s.arg, text: s.left, operands: len(c.Inputs())}
	c.name.bare = !left.Has(expression.Constant) && !strings.ContainsAny(s.left, "([{\"'`")
	for _, operand := range c.Selectors() {
		operand.Else(path) // so that it is not missed where the field is there
	}
	for _, in := range field.Inputs() {
		c.name.slots = append(c.name.slots, c.Slot(expression.Input{Selector: in.Selector.Optional()}))
	}
	return c
}

// judge tests the field, unless the computed reading applies.
func (n *name) judge(key string, in []value.Value) (holds, applies bool, err error) {
	isPresent := func(v value.Value) bool { return v.Kind() != value.Absent }
	hasField := isPresent(in[n.slots[0]])
	computes := !hasField && slices.ContainsFunc(in[:n.operands], isPresent)
	n.seen, n.computed = n.seen || hasField, n.computed || computes
	if n.seen && n.computed {
		return false, false, fmt.Errorf("%s: some records have a field %s, and others only its parts; write %s for the field, or (%[2]s) to compute it",
			n.arg, n.text, stream.Path{{Field: n.text}})
	}
	if computes || !hasField && !n.bare {
		return false, false, nil
	}
	n.Key, n.room = key, n.room[:0]
	for _, slot := range n.slots {
		n.room = append(n.room, in[slot])
	}
	holds, err = n.Test(n.room)
	return holds, true, err
}
