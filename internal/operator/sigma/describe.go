package sigma

import (
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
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
		{Name: "for", Kind: operator.Text, Usage: "let a record appear only once it has matched for `DURATION` without a break"},
		{Name: "bridge", Kind: operator.Text, Usage: "keep a record that stops matching, or is deleted, and is back within `DURATION`"},
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "sigma "+form); err != nil && !call.Has("bridge") {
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
	out, err := withDurations(call, env.Out)
	switch {
	case err != nil:
		return op, err
	case call.Has("for", "bridge"):
		op.WhyNotByTime = "sigma --for and --bridge judge a record by other times"
	case mode == Dynamic:
		op.ByTime, op.Selects = true, call.Args
	}
	for _, arg := range call.Args {
		c, err := condition.Parse(arg)
		if err != nil {
			return op, err
		}
		op.Paths.Reads = append(op.Paths.Reads, c.Selectors()...)
	}
	if op.Sink = out; len(call.Args) > 0 {
		if condition.ReadClock(call.Args) {
			op.Traits = operator.ReadsClock()
		}
		op.Sink, err = New(call.Args, mode, out, env.Warn)
	}
	return op, err
}

// withDurations puts the stages for --bridge and then --for in front of out. They read the judged stream.
func withDurations(call operator.Call, out stream.Sink) (stream.Sink, error) {
	if call.Has("for", "bridge") && call.Has("always", "ever") {
		return nil, fault.Usage("--always and --ever judge a whole life, so they take no --for or --bridge; use two sigmas, as in: sigma --bridge 5m | sigma --always 'load>8'")
	}
	if call.Has("for") {
		length, err := clock.ParseDuration(call.Value("for"))
		if err != nil {
			return nil, err
		}
		out = newLasting(length, out)
	}
	if call.Has("bridge") {
		length, err := clock.ParseDuration(call.Value("bridge"))
		if err != nil {
			return nil, err
		}
		out = newBridge(length, out)
	}
	return out, nil
}
