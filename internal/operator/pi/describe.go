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
		{Name: "unnest", Kind: operator.Text, Usage: "first make a record of each element of a `FIELD`, or with NAME=EXPR of any list"},
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "pi "+form); err != nil && !call.Has("keep", "drop", "unnest") {
		return op, err
	}
	if call.Has("unnest") {
		return withUnnest(call, env)
	}
	op, p, err := project(call, env)
	if err != nil {
		return op, err
	}
	op.Sink = flow.FromStream(withSieve(p, env.Then))
	return op, nil
}

func withUnnest(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	u, err := parseUnnest(call.Value("unnest"))
	if err != nil {
		return op, err
	}
	if len(call.Args) > 0 && !call.Has("keep") {
		call.Args = append([]string{u.name}, slices.DeleteFunc(slices.Clone(call.Args), func(arg string) bool { return arg == u.name })...)
	}
	op, p, err := project(call, env)
	if err != nil {
		return op, err
	}
	u.connect(p)
	op.Sink, op.Projects = flow.FromStream(u), nil
	if op.Paths != nil {
		op.Paths.Reads = append(op.Paths.Reads, u.list.Selectors()...)
	}
	return op, nil
}

func project(call operator.Call, env operator.Env) (op operator.Operator, p *projector, err error) {
	asked, err := parseProjection(call)
	if err != nil {
		return op, nil, err
	}
	p = newProjector(asked, flow.ToStream(env.Out), env.Warn)
	op.Sink, op.ByTime, op.ByKey = flow.FromStream(p), true, true
	op.Paths = p.paths()
	if p.past.isRead() {
		const why = "prev is the value at the instant before, in the whole stream"
		op.Traits = operator.Traits{WhyNotByTime: why, WhyNotByKey: why}
	}
	if p.clock.Timed {
		op.Traits = operator.ReadsClock(op.Paths, p.clock.ReadsInstants)
	}
	op.Memory = operator.Memory{IsBounded: true, CountsTicks: p.past.isRead() || p.clock.Timed}
	if p.past.isRead() {
		op.Memory.Lengths = append(op.Memory.Lengths, operator.JustBefore)
	}
	if p.onlyKeeps() {
		op.Projects = call.Args
	}
	return op, p, nil
}

func (o *projector) paths() *operator.Paths {
	for _, dropped := range o.dropped {
		if slices.ContainsFunc(dropped.Path(), func(step stream.Step) bool { return step.Position != 0 }) {
			return nil // the later elements of the array move up
		}
	}
	return &operator.Paths{Reads: o.table.Watch().Selectors(), Writes: o.replaced, KeepsRest: o.keepsRest}
}
