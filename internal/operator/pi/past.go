package pi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// past answers prev(PATH), which is the path's value before the current step.
// The steps are the stream's instants or, after phi, its spans.
type past struct {
	inputs []int // the places of those that are prev(PATH), among the selectors

	step    int
	time    stream.Time
	lastOp  stream.Op
	spanned bool
	// changed are the records with a line in this step. due are those of the step
	// before, whose prev must catch up in this one even if they have no line.
	changed, due []flow.ID
}

// A history holds one record's values for the inputs, before and in the step in which it was last computed.
type history struct {
	step            int
	before, current []value.Value
}

func (p *past) isRead() bool { return len(p.inputs) > 0 }

// startsStep reports whether e is the first line of a step.
func (p *past) startsStep(e *flow.Event) bool {
	if p.spanned || e.Op == stream.Span || e.Op == stream.End {
		return e.Op == stream.Span
	}
	return e.Time != p.time || p.lastOp == stream.Tick && e.Op.HasKey()
}

// advance moves the steps on, and with them the clock, before the projector takes e in.
func (o *projector) advance(e *flow.Event) error {
	p := &o.past
	if p.startsStep(e) {
		if err := o.catchUp(); err != nil {
			return err
		}
		p.due, p.changed = p.changed, p.due
		p.step++
	} else if p.lastOp == stream.State && e.Op != stream.State { // the checkpoint comes before the deltas of its own time
		p.step++
	}
	if e.Op != stream.End {
		p.time = e.Time
	} else if err := o.catchUp(); err != nil {
		return err
	}
	p.lastOp, p.spanned = e.Op, p.spanned || e.Op == stream.Span
	if err := o.clock.Next(e, o.projectAll); err != nil || e.Op != stream.Tick {
		return err
	}
	return o.catchUp()
}

// catchUp computes the records that are due and have had no line in this step.
func (o *projector) catchUp() error {
	p := &o.past
	due := slices.DeleteFunc(p.due, func(id flow.ID) bool { return o.states[id].history.current == nil })
	slices.SortFunc(due, func(a, b flow.ID) int { return strings.Compare(o.states[a].Key, o.states[b].Key) })
	p.due = p.due[:0]
	for _, id := range due {
		if !o.states[id].history.enter(p.step) {
			continue
		}
		if err := o.projectAnew(id, p.time); err != nil {
			return err
		}
	}
	return nil
}

// enter moves h to a step, and reports whether it was at an earlier one.
func (h *history) enter(step int) bool {
	if h.step == step {
		return false
	}
	h.step = step
	copy(h.before, h.current)
	return true
}

// observe takes in a line about a record, after which the selectors read the given values.
func (p *past) observe(id flow.ID, h *history, values []value.Value) {
	if h.current == nil {
		*h = history{step: -1, before: make([]value.Value, len(p.inputs)), current: make([]value.Value, len(p.inputs))}
	}
	if h.enter(p.step) {
		p.changed = append(p.changed, id)
	}
	for i, input := range p.inputs {
		h.current[i] = values[input].Clone()
	}
}

// recall puts the earlier values in place of the current ones.
func (p *past) recall(h *history, values []value.Value) {
	for i, input := range p.inputs {
		values[input] = h.before[i]
	}
}
