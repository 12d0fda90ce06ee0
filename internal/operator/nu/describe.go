package nu

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator"
)

// TableFlags say how the table is printed. deltapipe sql takes them too.
var TableFlags = []operator.Flag{
	operator.FormatFlag,
	operator.NoHeaderFlag,
	operator.OutputFlag,
	{Name: "epoch", Usage: "print times as Unix seconds"},
	{Name: "raw", Usage: "in csv and tsv, leave text as it is even if a spreadsheet would run it"},
	{Name: "null", Kind: operator.Text, Usage: "print null as `TEXT`, except in JSON; '' gives an empty cell"},
	{Name: "last", Usage: "print only the records that are live at the end"},
	{Name: "all", Usage: "print a row for each delta that changes a column, not one for each instant"},
	{Name: "sort", Kind: operator.Text, Usage: "rank the records by `COLUMN`, largest number first, at the end or in each span"},
	{Name: "top", Kind: operator.Number, Usage: "print only the first `N` rows of each ranking", Default: "all"},
	{Name: "reverse", Usage: "turn the ranking around"},
}

// Definition describes nu.
var Definition = operator.Definition{
	Name: "nu",
	Form: "[COLUMN…]",
	Role: operator.Printer,
	Flags: slices.Concat(TableFlags, []operator.Flag{
		{Name: "order", Kind: operator.List, Usage: "order all rows of the table by `COLUMN`, smallest first, or by COLUMN,DESC; repeat it to break ties"},
		{Name: "limit", Kind: operator.Number, Usage: "print only the first `N` rows of the table", Default: "all"},
		{Name: "pivot", Kind: operator.Text, Usage: "make a column of each value of `COLUMN`, with the last column as the cells"},
		operator.ZoneFlag,
	}),
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if call.Has("top") && call.Number("top") < 1 {
		return op, fault.Usage("--top takes a number of rows, 1 or more")
	}
	options := Options{
		Columns: call.Args, Output: operator.Output(call.Value("output")), Format: tabular.FormatOf(call.Value("format"), call.Value("output")),
		NoHeader: call.Has("no-header"), Epoch: call.Has("epoch"), Raw: call.Has("raw"), All: call.Has("all"),
		Sort: call.Value("sort"), Top: call.Number("top"), Reverse: call.Has("reverse"), Zone: call.Zone,
		Last: call.Has("last"), Order: call.Values("order"), Pivot: call.Value("pivot"),
	}
	options.Terminal = env.Terminal && options.Output == ""
	if call.Has("null") {
		options.Null = new(call.Value("null"))
	}
	if call.Has("limit") {
		options.Limit = new(call.Number("limit"))
	}
	p, err := New(options, env.Text, env.Warn)
	if err != nil {
		return op, err
	}
	op.Sink, op.Flush, op.ShowsOrder = flow.FromStream(p), p.table.finishWriting, call.Has("all")
	if op.ShowsOrder { // any update counts, since chi writes a partner's change with the record's first delta of the instant
		return op, nil
	}
	op.IgnoresPast = options.Last && len(options.Columns) > 0 // else the order of the columns is that in which they came
	op.Paths = &operator.Paths{Reads: p.tracker.Table.Watch().Selectors(), KeepsRest: len(options.Columns) == 0}
	return op, nil
}
