package phi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

const form = "DURATION|all PATH,FUNC…"

// Definition describes phi.
var Definition = operator.Definition{
	Name: "phi",
	Form: form,
	Flags: []operator.Flag{
		{Name: "align", Usage: "start spans on round clock times: the hour, midnight, Monday, the 1st"},
		{Name: "every", Kind: operator.Text, Usage: "start a span every `DURATION`, so that spans overlap, as for a moving mean; implies --whole"},
		{Name: "whole", Usage: "leave out a span that the window cuts short"},
		{Name: "by", Kind: operator.List, Usage: "give a result for each value that `PATH` held, from the time in which it did"},
		{Name: "fold", Kind: operator.List, Usage: "give a result for each value of the calendar `FIELDS`: any of hour, weekday, day and month, joined by commas"},
		operator.ZoneFlag,
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "phi "+form); err != nil {
		return op, err
	}
	if i := slices.IndexFunc(call.Args, func(arg string) bool { return strings.HasPrefix(arg, "@time,") }); i >= 0 {
		return op, fault.At(call.Args[i], 0, "@time is no part of a record; for when one was first and last seen, write @key,FIRSTSEEN and @key,LASTSEEN")
	}
	r, err := newReducer(Options{
		Duration: call.Args[0], Args: call.Args[1:], Zone: call.Zone,
		Align: call.Has("align"), Whole: call.Has("whole"), Every: call.Value("every"), Fold: call.Values("fold"), By: call.Values("by"),
	}, env.Out, env.Warn)
	if err != nil {
		return op, err
	}
	r.varied.watchFor(env.Then, r.selectors)
	op.Sink, op.ByKey, op.Reduces = flow.FromStream(r), true, true
	op.Paths = &operator.Paths{Reads: r.selectors, Writes: r.fold.paths(), KeepsRest: true}
	for _, s := range r.sources {
		op.Paths.Writes = append(op.Paths.Writes, s.Places()...)
	}
	op.Memory = r.memory()
	switch {
	case call.Args[0] == "all":
		op.WhyNotByTime = "phi all has one span"
	case r.overlap > 1:
		op.WhyNotByTime = "the spans of phi --every overlap"
	case r.options.Whole:
		op.WhyNotByTime = "a task of phi --whole might have no span to write"
	case r.hasCounters:
		op.WhyNotByTime = "INC, GROWTH and RATE remember a record's values from earlier spans"
	default:
		op.ByTime, op.Spans = true, &operator.Spans{Grid: r.gridFor, Resumed: call}
		if !operator.FollowsTheClock(r.stepLength) {
			op.Spans.Resumed = call.Without("align") // it starts on a boundary, round or not
		}
	}
	return op, nil
}

// counterSpans is how far back a query that is taken up in the middle looks for what a counter remembers:
// its value before an absence or a glitch, and its steepest rise.
const counterSpans = 100

func (o *reducer) memory() operator.Memory {
	if o.options.Duration == "all" {
		return operator.Memory{WaitsForEnd: true}
	}
	span, _ := clock.ParseDuration(o.options.Duration) // parseSpans has checked it
	if o.hasCounters {
		span = clock.Duration{Months: span.Months * counterSpans, Days: span.Days * counterSpans, Fixed: span.Fixed * counterSpans}
	}
	return operator.Memory{IsBounded: true, Lengths: []clock.Duration{span}, Grid: o.gridFor}
}

// gridFor returns the starts of the spans.
func (o *reducer) gridFor(begin *stream.Event) (operator.Grid, error) {
	zone, err := o.options.Zone(begin)
	if err == nil && o.options.Align && o.options.Duration != "all" {
		return operator.AlignedGrid(begin.Time, o.stepLength, zone), nil
	}
	return operator.Grid{Origin: begin.Time, Length: o.stepLength, Zone: zone}, err
}
