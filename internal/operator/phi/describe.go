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
		operator.ZoneFlag,
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "phi "+form); err != nil {
		return op, err
	}
	r, err := newReducer(Options{Duration: call.Args[0], Args: call.Args[1:], Align: call.Has("align"), Zone: call.Zone}, env.Out, env.Warn)
	if err != nil {
		return op, err
	}
	op.Sink, op.ByKey = r, true
	op.Reduces = true
	op.Paths = &operator.Paths{Reads: r.watch.Selectors(), KeepsRest: true}
	for _, s := range r.sources {
		op.Paths.Writes = append(op.Paths.Writes, s.Results()...)
	}
	if call.Args[0] == "all" {
		op.WhyNotByTime = "phi all has one span"
		return op, nil
	}
	op.ByTime, op.Spans = true, &operator.Spans{
		Grid:      r.grid,
		Resumed:   call.Without("align"), // it starts on a boundary, round or not
		LooksBack: slices.ContainsFunc(r.sources, func(s *source) bool { return s.Uses("INC", "RATE") }),
	}
	return op, nil
}

// grid returns the boundaries of the spans.
func (o *reducer) grid(begin *stream.Event) (g operator.Grid, err error) {
	g = operator.Grid{Origin: begin.Time, Length: o.length}
	if g.Zone, err = o.options.Zone(begin); err == nil && o.options.Align && o.options.Duration != "all" {
		g.Origin = g.Length.Align(begin.Time, g.Zone)
	}
	return g, err
}
