package pi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

const form = "PATH… NAME=EXPR…"

// Definition describes pi.
var Definition = operator.Definition{
	Name: "pi",
	Form: form,
	Flags: []operator.Flag{
		{Name: "keep", Usage: "also keep everything else"},
		{Name: "drop", Kind: operator.List, Usage: "remove `PATH`, which may hold [*]; alone, it keeps the rest"},
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "pi "+form); err != nil && !call.Has("keep", "drop") {
		return op, err
	}
	asked, err := parseProjection(call)
	if err != nil {
		return op, err
	}
	p := newProjector(asked, flow.ToStream(env.Out), env.Warn)
	op.Sink, op.ByTime, op.ByKey = flow.FromStream(p), true, true
	op.Paths = p.paths()
	if p.past.isRead() {
		const why = "prev is the value at the instant before, in the whole stream"
		op.Traits = operator.Traits{WhyNotByTime: why, WhyNotByKey: why}
	}
	if p.clock.Timed {
		op.Traits = operator.ReadsClock()
	}
	if !p.keepsRest && len(p.formulas)+len(p.dropped) == 0 {
		op.Projects = call.Args
	}
	return op, nil
}

func (o *projector) paths() *operator.Paths {
	for _, dropped := range o.dropped {
		if slices.ContainsFunc(dropped.Path(), func(step stream.Step) bool { return step.Position != 0 }) {
			return nil // the later elements of the array move up
		}
	}
	return &operator.Paths{Reads: o.table.Watch().Selectors(), Writes: o.replaced, KeepsRest: o.keepsRest}
}
