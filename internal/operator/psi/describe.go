package psi

import (
	"strconv"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
)

const form = "PATH,FUNC…"

// Definition describes psi.
var Definition = operator.Definition{
	Name: "psi",
	Form: form,
	Flags: []operator.Flag{
		{Name: "by", Kind: operator.List, Usage: "make one summary for each value of `PATH`, or of an expression, which NAME=EXPR names"},
		{Name: "as", Kind: operator.Text, Usage: "the `CLASS` of the summaries (default: group)"},
		{Name: "partial", Kind: operator.Number, Usage: "write partial results for shard `I` of the records, to be merged by mu", Default: "whole results"},
		{Name: "combine", Usage: "add up the partial results that the same arguments gave"},
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	options := Options{Args: call.Args, By: call.Values("by"), As: call.Value("as"), Partial: call.Number("partial"), Combine: call.Has("combine")}
	options.IgnoresPast = operator.IgnoresPast(env.Then)
	if call.Has("partial") && (options.Partial < 1 || options.Combine) {
		return op, fault.Usage("--partial takes the number of a shard, from 1; --combine belongs to the psi after mu")
	}
	if err := fault.CheckCount(call.Args, 1, -1, "psi "+form); err != nil && len(options.By) == 0 {
		return op, err
	}
	s, err := newSummariser(options, env.Out, env.Warn)
	if err != nil {
		return op, err
	}
	op.Sink, op.ByTime = flow.FromStream(s), true
	op.Reduces, op.Combines = true, options.Combine
	if !options.Combine {
		op.Paths = &operator.Paths{Reads: s.selectors}
	}
	switch {
	case call.Has("partial", "combine"):
	case s.indivisible() != "":
		op.WhyNotByKey = "a percentile needs every value"
	default:
		op.Partials = &operator.Partials{
			Part:    func(shard int) operator.Call { return call.With("partial", strconv.Itoa(shard)) },
			Combine: call.WithSwitch("combine"),
		}
	}
	return op, nil
}
