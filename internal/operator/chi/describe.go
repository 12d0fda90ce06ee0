package chi

import (
	"cmp"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

const form = "CLASS [PATH…]"

// Definition describes chi.
var Definition = operator.Definition{
	Name: "chi",
	Form: form,
	Flags: []operator.Flag{
		{Name: "on", Kind: operator.Text, Usage: "the `PATH` that holds the partner's id (default: @id)"},
		{Name: "as", Kind: operator.Text, Usage: "put the copies under the field `NAME`"},
		{Name: "inner", Usage: "leave a record out for as long as it has no partner"},
		{Name: "from", Kind: operator.File, Usage: "take CLASS from the stream in `FILE`"},
	},
	New: fromCall,
}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "chi "+form); err != nil {
		return op, err
	}
	class := call.Args[0]
	if err := fault.CheckClass(class); err != nil {
		return op, err
	}
	fields, err := join.ParseFields(call.Args[1:]...)
	if err != nil {
		return op, err
	}
	on, err := record.ParseSelector(cmp.Or(call.Value("on"), "@id"))
	if err != nil {
		return op, err
	}
	var under stream.Path
	if call.Has("as") {
		if under, err = record.ParseField(call.Value("as")); err != nil {
			return op, err
		}
	}
	j := newJoiner(newPartners(class, fields, under), on, call.Has("inner"), flow.ToStream(env.Out), env.Warn)
	op.Sink = flow.FromStream(j)
	if len(fields) > 0 || under == nil { // else a later NAME.x reads the partner's x, for any x
		op.Paths = &operator.Paths{Reads: append(fields, on), KeepsRest: true}
	}
	switch from := call.Value("from"); {
	case !call.Has("from"):
		op.ByTime, op.WhyNotByKey = true, "a record and its partner may be in different shares"
	case from == "" || from == "-":
		return op, fault.Usage("--from takes a file, since stdin holds the other records; for a command's output, write --from <(COMMAND)")
	default:
		j.from = &source{name: from, partners: j.partners}
		op.WhyNotByTime = "the file of chi --from is on this machine, and may be a pipe"
		op.WhyNotByKey = op.WhyNotByTime
	}
	return op, nil
}
