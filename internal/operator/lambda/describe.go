package lambda

import (
	"cmp"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// Definition describes lambda.
var Definition = operator.Definition{
	Name: "lambda",
	Flags: []operator.Flag{
		{Name: "by", Kind: operator.List, Usage: "also end a life when `PATH` takes another value"},
		{Name: "min", Kind: operator.Text, Usage: "drop the lives shorter than `DURATION`"},
		{Name: "as", Kind: operator.Text, Usage: "the `NAME` of the field that describes the life (default: life)"},
		operator.PerFlag,
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if len(call.Args) > 0 {
		return op, fault.Usage("%q is not expected, since lambda takes only flags; write --by PATH or --min DURATION", call.Args[0])
	}
	w := &writer{warn: env.Warn}
	if w.out, err = operator.Per(call, flow.ToStream(env.Out)); err != nil {
		return op, err
	}
	w.mirror = flow.NewMirror(w.out)
	if w.field, err = record.ParseField(cmp.Or(call.Value("as"), "life")); err != nil {
		return op, err
	}
	w.name, w.members = w.field.String(), membersFor(env.Then, w.field)
	if call.Has("min") {
		if w.least, err = clock.ParseDuration(call.Value("min")); err != nil {
			return op, err
		}
	}
	var by []*record.Selector
	for _, arg := range call.Values("by") {
		selector, err := record.ParseSelector(arg)
		if err != nil {
			return op, err
		}
		by = append(by, selector)
	}
	op.Sink, op.ByKey, op.WhyNotByTime = flow.FromStream(newTracker(by, w, env.Recall)), !call.Has("per"), "a life may cross from one stretch of time to the next"
	op.WhyNotByKey = "a span's records are written together"
	op.Memory = operator.PerMemory(call)
	op.Reduces = true
	op.Paths = &operator.Paths{Reads: by, Writes: []stream.Path{w.field}, KeepsRest: true}
	return op, nil
}
