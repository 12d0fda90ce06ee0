package phi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// observation follows the input's marks of unobserved time.
type observation struct {
	// told is what the last of them said, to which inherited adds.
	told operator.Observation
	inherited
	// marks holds those that bear on the open spans.
	marks   []mark
	classes map[string]*class
	// lastClass is that of the latest new record, which is mostly that of the next.
	lastClass *class
	// dawn is the first time at which anything was observed.
	dawn stream.Time
}

type mark struct {
	operator.Observation
	at   stream.Time
	step int
}

type class struct {
	name       string
	hasEvents  bool
	unobserved bool
	resumed    stream.Time // when it was last observed again
	// losses is for the span that is being written, or nil if that is still to be worked out.
	losses *losses
}

// losses tells, for each slot, how long a class was unobserved, and how long it was that or paused.
type losses struct {
	unobserved, unpolled map[slot]stream.Time
	usual                stream.Time
}

// fewestIntervals is how many usual intervals between polls a rate needs if a pause cuts into its span.
// The cut takes away up to one interval's growth, which would show as a dip or a spike in fewer.
const fewestIntervals = 4

func (ob *observation) current() operator.Observation {
	if len(ob.marks) == 0 {
		return operator.Observation{}
	}
	return ob.marks[len(ob.marks)-1].Observation
}

func (ob *observation) wasMarkedSince(step int) bool {
	return len(ob.marks) > 0 && ob.marks[len(ob.marks)-1].step >= step
}

func (o *reducer) classOf(key string) *class {
	name, _ := stream.SplitKey(key)
	if o.lastClass != nil && o.lastClass.name == name {
		return o.lastClass
	}
	if o.classes == nil {
		o.classes = map[string]*class{}
	}
	if o.classes[name] == nil {
		o.classes[name] = &class{name: name, hasEvents: slices.Contains(o.eventClasses, name), unobserved: o.current().Unobserved.Has(name), resumed: stream.MinTime}
	}
	o.lastClass = o.classes[name]
	return o.lastClass
}

// observe takes in a tick, which may be a mark.
func (o *reducer) observe(tick *stream.Event) error {
	told, isMark := operator.ObservationOf(tick)
	if !isMark {
		return nil
	}
	o.told = told
	return o.reobserve(tick.Time)
}

// reobserve notes what is observed from t on, if that has changed.
func (o *reducer) reobserve(t stream.Time) error {
	now := operator.Observation{Unobserved: either(o.told.Unobserved, o.inGap), Paused: either(o.told.Paused, o.blurred), Usual: o.told.Usual}
	if now.Equal(o.current()) {
		return nil
	}
	err := o.flushAll(t)
	o.marks = append(o.marks, mark{now, t, o.step.number})
	for _, c := range o.classes {
		was := c.unobserved
		c.unobserved = now.Unobserved.Has(c.name)
		if was && !c.unobserved {
			c.resumed = t
		}
	}
	if now.Unobserved.All() && t == o.dawn {
		o.dawn = stream.MaxTime
	} else if !now.Unobserved.All() {
		o.dawn = min(o.dawn, t)
	}
	return err
}

// startSpan forgets the marks that were replaced before a span.
func (ob *observation) startSpan(span stretch) {
	for len(ob.marks) > 1 && ob.marks[1].at <= span.known {
		ob.marks = ob.marks[1:]
	}
	for _, c := range ob.classes {
		c.losses = nil
	}
}

func (o *reducer) lossesOf(name string, span stretch) *losses {
	lost := &losses{}
	for i, m := range o.marks {
		unobserved, paused := m.Unobserved.Has(name), m.Paused.Has(name)
		from, to := max(m.at, span.known), span.end
		if i+1 < len(o.marks) {
			to = o.marks[i+1].at
		}
		if !paused && !unobserved || from >= to {
			continue
		}
		if paused {
			lost.usual = max(lost.usual, m.Usual)
		}
		if lost.unpolled == nil {
			lost.unobserved, lost.unpolled = map[slot]stream.Time{}, map[slot]stream.Time{}
		}
		for from < to {
			in, end := slot{}, to
			if o.fold != nil {
				in, end = o.fold.visit(from, to, o.grid.Zone)
			}
			lost.unpolled[in] += end - from
			if unobserved {
				lost.unobserved[in] += end - from
			}
			from = end
		}
	}
	return lost
}

// timeOf returns what the reducers need to know of a class's time in one slot of a span.
func (o *reducer) timeOf(c *class, span stretch, in slot) reduction.Span {
	length := span.end - span.known
	if o.fold != nil {
		length = o.slotTimes[in]
	}
	known := reduction.Span{Observed: length, Polled: length, Start: span.known, End: span.end, IsFinal: o.isFinal, Zone: o.grid.Zone}
	if len(o.marks) == 0 {
		return known
	}
	if c.losses == nil {
		c.losses = o.lossesOf(c.name, span)
	}
	known.Observed -= c.losses.unobserved[in]
	known.Polled -= c.losses.unpolled[in]
	if known.Polled < fewestIntervals*c.losses.usual {
		known.Polled = 0
	}
	return known
}

// unobservedThroughout returns the classes that have no result for a span.
func (o *reducer) unobservedThroughout(span stretch) (classes stream.Unobserved) {
	for _, name := range o.current().Unobserved {
		rest := span.end - span.known
		for _, length := range o.lossesOf(name, span).unobserved {
			rest -= length
		}
		if rest == 0 {
			classes = append(classes, name)
		}
	}
	return classes
}
