package sigma

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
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
		{Name: "for", Kind: operator.Text, Usage: "let a record appear only once it has matched for `DURATION` without a break"},
		{Name: "bridge", Kind: operator.Text, Usage: "keep a record that stops matching, or is deleted, and is back within `DURATION`"},
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "sigma "+form); err != nil && !call.Has("bridge") {
		return op, err
	}
	m, err := modeOf(call)
	if err != nil {
		return op, err
	}
	out, err := withDurations(call, flow.ToStream(env.Out))
	if err != nil {
		return op, err
	}
	conditions, err := condition.ParseAll(call.Args)
	if err != nil {
		return op, err
	}
	op.ByKey, op.Paths = true, &operator.Paths{Reads: conditions.Selectors(), KeepsRest: true}
	switch {
	case condition.ReadClock(call.Args):
		op.Traits = operator.ReadsClock(op.Paths, conditions.NewClock().ReadsInstants)
	case call.Has("for", "bridge"):
		op.WhyNotByTime = "sigma --for and --bridge judge a record by other times"
	case m != afterEachDelta:
		op.WhyNotByTime = "sigma --" + string(m) + " judges a record by other times"
	default:
		op.ByTime, op.Selects = true, call.Args
	}
	op.Memory = memoryOf(call, m)
	if len(conditions) > 0 {
		out = newSelection(conditions, m, out, env.Warn)
	}
	op.Sink = flow.FromStream(out)
	if d, ok := out.(*dynamic); ok {
		op.Sink = d.fromStream()
	}
	return op, nil
}

func memoryOf(call operator.Call, m mode) operator.Memory {
	memory := operator.Memory{IsBounded: m == afterEachDelta, WaitsForEnd: m == always || m == ever, CountsTicks: condition.ReadClock(call.Args)}
	for _, text := range slices.Concat(call.Values("for"), call.Values("bridge")) {
		length, _ := clock.ParseDuration(text) // withDurations has checked it
		memory.Lengths = append(memory.Lengths, length)
	}
	return memory
}

func modeOf(call operator.Call) (chosen mode, err error) {
	for _, m := range []mode{atFirst, always, ever} {
		if !call.Has(string(m)) {
			continue
		}
		if chosen != afterEachDelta {
			return m, fault.Usage("use only one of --static, --always and --ever")
		}
		chosen = m
	}
	return chosen, nil
}

// withDurations puts the stages for --bridge and then --for in front of out. They read the judged stream.
func withDurations(call operator.Call, out flow.Sink) (flow.Sink, error) {
	if call.Has("for", "bridge") && call.Has("always", "ever") {
		return nil, fault.Usage("--always and --ever judge a whole life, so they take no --for or --bridge; use two sigmas, as in: sigma --bridge 5m | sigma --always 'load>8'")
	}
	if call.Has("for") {
		length, err := clock.ParseDuration(call.Value("for"))
		if err != nil {
			return nil, err
		}
		out = &lasting{length: length, out: out}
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
