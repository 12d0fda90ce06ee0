package sigma

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// hours marks as unobserved the time that the clock alone rules out, as hour(@time)==8 does.
// Otherwise a later operator would take it for a time in which there were no records.
type hours struct {
	conditions condition.All
	isRuledOut bool
	// input is what the input's last mark told.
	input operator.Observation
}

// add picks a condition if it reads only the clock, or else such parts of it between &&.
func (h *hours) add(tree *expression.Node, fields expression.ClockFields) {
	if expanded := fields.Expand(tree); expanded != nil {
		if c, err := condition.FromTree(expanded); err == nil {
			h.conditions = append(h.conditions, c)
		}
	} else if tree.Kind == expression.Binary && tree.Text == "&&" {
		h.add(tree.Args[0], fields)
		h.add(tree.Args[1], fields)
	}
}

// judge writes a mark if the verdict has changed now. A condition that fails is left for the records to report.
func (h *hours) judge(now stream.Time, out flow.Sink) error {
	holds, err := h.conditions.Test("", nil)
	if isRuledOut := err == nil && !holds; isRuledOut != h.isRuledOut {
		h.isRuledOut = isRuledOut
		return out.Take(h.mark(now))
	}
	return nil
}

// pass returns a line of the input as it goes on.
func (h *hours) pass(e *flow.Event) *flow.Event {
	observation, isMark := operator.ObservationOf(e.Line())
	if isMark {
		h.input = observation
	}
	if isMark && h.isRuledOut {
		return h.mark(e.Time)
	}
	return e
}

func (h *hours) mark(t stream.Time) *flow.Event {
	observation := h.input
	if h.isRuledOut && !observation.Unobserved.All() {
		observation.Unobserved = slices.Concat(stream.Unobserved{stream.EveryClass}, observation.Unobserved)
	}
	return flow.Keyless(observation.Mark(t))
}
