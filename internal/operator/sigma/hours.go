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

// newHours picks the conditions, and their parts between &&, that read @time and nothing else.
func newHours(conditions condition.All) (h hours) {
	for _, c := range conditions {
		switch tree := c.Tree(); {
		case !c.Timed():
		case len(c.Selectors()) == 0:
			h.conditions = append(h.conditions, c)
		case tree.Kind == expression.Binary && tree.Text == "&&":
			for _, side := range tree.Args {
				if part, err := condition.FromTree(side); err == nil {
					h.conditions = append(h.conditions, newHours(condition.All{part}).conditions...)
				}
			}
		}
	}
	return h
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
