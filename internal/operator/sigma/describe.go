package sigma

import (
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
)

const form = "CONDITION…"

// Definition describes sigma.
var Definition = operator.Definition{
	Name: "sigma",
	Form: form,
	Flags: []operator.Flag{
		{Name: "static", Usage: "judge each record once, when it appears; faster, and keeps only keys in memory"},
		{Name: "always", Usage: "keep the records that match throughout their life in the window"},
		{Name: "ever", Usage: "keep the whole life of the records that match at some time"},
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "sigma "+form); err != nil {
		return op, err
	}
	mode := Dynamic
	for flag, flagged := range map[string]Mode{"static": Static, "always": Always, "ever": Ever} {
		if call.Has(flag) && mode != Dynamic {
			return op, fault.Usage("use only one of --static, --always and --ever")
		} else if call.Has(flag) {
			mode, op.WhyNotByTime = flagged, "sigma --"+flag+" judges a record by other times"
		}
	}
	op.ByKey, op.Paths = true, &operator.Paths{KeepsRest: true}
	if mode == Dynamic {
		op.ByTime, op.Selects = true, call.Args
	}
	for _, arg := range call.Args {
		c, err := condition.Parse(arg)
		if err != nil {
			return op, err
		}
		op.Paths.Reads = append(op.Paths.Reads, c.Selectors()...)
	}
	op.Sink, err = New(call.Args, mode, env.Out, env.Warn)
	return op, err
}
