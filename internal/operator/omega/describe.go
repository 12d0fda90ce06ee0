package omega

import (
	"math"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/grouping"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// Definition describes omega.
var Definition = operator.Definition{
	Name: "omega",
	Form: "[NAME=]FUNC…",
	Flags: []operator.Flag{
		{Name: "by", Kind: operator.List, Usage: "take the rows with each value of `PATH`, or of an expression, by themselves"},
		{Name: "order", Kind: operator.List, Usage: "order the rows by `PATH`, smallest first, or by PATH,DESC; add ,NULLS_FIRST to start with missing values"},
		{Name: "top", Kind: operator.Number, Usage: "keep only the first `N` rows of each group", Default: "all"},
		{Name: "rows", Kind: operator.Text, Usage: "reduce the rows `FROM..TO`, counted from each row, such as -6..0, or ..0 for all up to it"},
		{Name: "range", Kind: operator.Text, Usage: "reduce the rows whose --order is `FROM..TO` away from that of each row, such as -7d..0"},
		{Name: "last", Usage: "take only the records that are live at the end"},
		{Name: "all", Usage: "take the rows of all instants or spans together; @time is a row's time"},
	},
	New: fromCall,
}

// A spec is a call that has been read.
type spec struct {
	by        []*grouping.By
	order     []orderKey
	frame     frame
	functions []*function
	top       int // 0 keeps all
	last, all bool
	// needed is how many of a group's first rows the output depends on.
	needed int
	// dropsRows is set if the other rows can only count towards results for their whole group.
	dropsRows bool

	selectors []*record.Selector
	clocks    []int // the places of @time among them
	written   []stream.Path
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	s, err := parse(call)
	if err != nil {
		return op, err
	}
	op.Sink = flow.FromStream(newWindower(s, env))
	op.ByTime, op.Reduces, op.WhyNotByKey = !s.last && !s.all, s.top > 0, "omega compares the records with each other"
	op.Memory = operator.Memory{IsBounded: !s.all, WaitsForEnd: s.last || s.all}
	if !op.ByTime {
		op.WhyNotByTime = "omega waits for the end of the window"
	}
	if !s.all { // where a change of any field makes a row
		op.Paths = &operator.Paths{Reads: s.selectors, Writes: s.written, KeepsRest: true}
	}
	return op, nil
}

func parse(call operator.Call) (s *spec, err error) {
	s = &spec{top: call.Number("top"), last: call.Has("last"), all: call.Has("all")}
	switch {
	case len(call.Args) == 0 && !call.Has("top"):
		return nil, fault.Usage("name a function or give --top, as in: omega --order load,DESC RANK")
	case call.Has("top") && s.top < 1:
		return nil, fault.Usage("--top takes a number of rows, 1 or more")
	case call.Has("top") && !call.Has("order"):
		return nil, fault.Usage("--top needs --order, as in: omega --order load,DESC --top 10")
	case s.last && s.all:
		return nil, fault.Usage("--last takes the final records and --all the rows of all times; use one of them")
	}
	for _, arg := range call.Values("by") {
		by, err := grouping.Parse(arg, len(s.selectors))
		if err != nil {
			return nil, err
		}
		s.by, s.selectors = append(s.by, by), append(s.selectors, by.Selectors...)
	}
	for _, arg := range call.Values("order") {
		key, err := parseOrderKey(arg)
		if err != nil {
			return nil, err
		}
		key.cell = s.read(key.selector)
		s.order = append(s.order, key)
	}
	for _, arg := range call.Args {
		f, err := parseFunction(arg)
		if err != nil {
			return nil, err
		}
		if f.needsOrder && s.order == nil {
			return nil, fault.Usage("%s needs --order PATH; to go by the keys, write --order @key", arg)
		}
		if f.input != nil {
			f.cell = s.read(f.input.Selector)
		}
		s.functions, s.written = append(s.functions, f), append(s.written, f.place)
	}
	s.needed = math.MaxInt
	if s.top > 0 && !slices.ContainsFunc(s.functions, func(f *function) bool { return !f.looksBack }) {
		s.needed = s.top
	}
	if s.clocks != nil && !s.all {
		return nil, fault.Usage("the records of an instant or span all have the same @time; add --all to take the rows of all times together")
	}
	if s.frame, err = parseFrame(call, len(s.order)); err != nil {
		return nil, err
	}
	s.dropsRows = s.top > 0 && !slices.ContainsFunc(s.functions, func(f *function) bool {
		return !f.looksBack && (f.needsOrder || call.Has("rows", "range"))
	})
	if call.Has("rows", "range") && !slices.ContainsFunc(s.functions, func(f *function) bool { return f.isFramed }) {
		return nil, fault.Usage("--rows and --range choose what is reduced, so they need a function such as CNT or load,AVG")
	}
	return s, reduction.CheckOverlap(s.written)
}

// read returns the place of a selector's value among a row's cells.
func (s *spec) read(selector *record.Selector) int {
	if selector.Text == "@time" {
		selector.Optional()
		s.clocks = append(s.clocks, len(s.selectors))
	}
	s.selectors = append(s.selectors, selector)
	return len(s.selectors) - 1
}
