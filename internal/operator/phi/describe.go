package phi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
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
		{Name: "fold", Kind: operator.List, Usage: "give a result for each value of the calendar `FIELDS`: any of hour, weekday, day and month, joined by commas"},
		operator.ZoneFlag,
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "phi "+form); err != nil {
		return op, err
	}
	if call.Has("every") && call.Value("every") == "" {
		return op, fault.Usage("--every takes a duration, as in: phi d7 --every d1")
	}
	r, err := newReducer(Options{
		Duration: call.Args[0], Args: call.Args[1:], Zone: call.Zone,
		Align: call.Has("align"), Whole: call.Has("whole"), Every: call.Value("every"), Fold: call.Values("fold"),
	}, env.Out, env.Warn)
	if err != nil {
		return op, err
	}
	op.Sink, op.Joining, op.ByKey = r, r.joining(), true
	op.Reduces = true
	op.Paths = &operator.Paths{Reads: r.watch.Selectors(), Writes: r.fold.paths(), KeepsRest: true}
	for _, s := range r.sources {
		op.Paths.Writes = append(op.Paths.Writes, s.Results()...)
	}
	switch {
	case call.Args[0] == "all":
		op.WhyNotByTime = "phi all has one span"
	case r.overlap > 1:
		op.WhyNotByTime = "the spans of phi --every overlap"
	case r.options.Whole:
		op.WhyNotByTime = "a task of phi --whole might have no span to write"
	}
	if op.WhyNotByTime != "" {
		return op, nil
	}
	op.ByTime, op.Spans = true, &operator.Spans{
		Grid:      r.gridFor,
		Resumed:   call.Without("align"), // it starts on a boundary, round or not
		LooksBack: slices.ContainsFunc(r.sources, func(s *source) bool { return s.counts }),
	}
	return op, nil
}

// gridFor returns the starts of the spans.
func (o *reducer) gridFor(begin *stream.Event) (g operator.Grid, err error) {
	g = operator.Grid{Origin: begin.Time, Length: o.stepLength}
	if g.Zone, err = o.options.Zone(begin); err == nil && o.options.Align && o.options.Duration != "all" {
		g.Origin = g.Length.Align(begin.Time, g.Zone)
	}
	return g, err
}
