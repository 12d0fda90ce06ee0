package pi

import (
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// past answers prev(PATH) for the live records. It counts in steps, which are
// the stream's instants or, after phi, its spans. A value that a path held only
// in the middle of a step is never its previous one.
type past struct {
	inputs []int // the places of those that are prev(PATH), among the selectors

	step    int
	time    stream.Time
	spanned bool
}

// A history is the latest values of one path of one record. Null counts as absent.
type history struct {
	step int // of the latest change
	// current is the value now, opening the one before that step, and older the one that opening replaced.
	current, opening, older value.Value
}

func (p *past) isRead() bool { return len(p.inputs) > 0 }

// mark takes in an event that is about no record.
func (p *past) mark(e *flow.Event) {
	p.spanned = p.spanned || e.Op == stream.Span
	if e.Op == stream.Span || !p.spanned {
		p.step++
	}
}

// observe takes in a line about a record, after which the selectors read the given values.
func (p *past) observe(e *flow.Event, histories []history, values []value.Value) {
	if e.Time != p.time && !p.spanned {
		p.time, p.step = e.Time, p.step+1
	}
	for i, input := range p.inputs {
		h := &histories[i]
		h.take(values[input], p.step)
		if e.Op == stream.State {
			h.opening = h.current
		}
	}
}

func (h *history) take(v value.Value, step int) {
	if v.IsMissing() {
		v = value.Value{}
	}
	if v.Same(h.current) {
		return
	}
	if h.step != step && !h.current.Same(h.opening) {
		h.older, h.opening = h.opening, h.current
	}
	h.step, h.current = step, v.Clone()
}

// recall puts the earlier values in place of the current ones.
func (p *past) recall(histories []history, values []value.Value) {
	for i, input := range p.inputs {
		switch h := &histories[i]; {
		case p.spanned && h.step != p.step:
			values[input] = h.current
		case p.spanned || !h.current.Same(h.opening):
			values[input] = h.opening
		default:
			values[input] = h.older
		}
	}
}
