package chi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/clock"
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
		{Name: "on", Kind: operator.List, Usage: "the `PATH` that holds the partner's id, or PATH=PATH for any field of the partner; repeat it for more (default: @id)"},
		{Name: "as", Kind: operator.Text, Usage: "put the copies under the field `NAME`"},
		{Name: "inner", Usage: "leave a record out for as long as it has no partner"},
		{Name: "from", Kind: operator.File, Usage: "take CLASS from the stream in `FILE`"},
		{Name: "asof", Usage: "keep the partner as it was when the record was made; of several, the one that changed last"},
		{Name: "within", Kind: operator.Text, Usage: "as --asof, but only a partner that changed at most `DURATION` before"},
		{Name: "ago", Kind: operator.Text, Usage: "take the partners as they were `DURATION` earlier, and join CLASS's own records too"},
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
	fields, names, err := parseFields(call.Args[1:])
	if err != nil {
		return op, err
	}
	left, right, err := parseOn(call.Values("on"))
	if err != nil {
		return op, err
	}
	var under stream.Path
	if call.Has("as") {
		if under, err = record.ParseField(call.Value("as")); err != nil {
			return op, err
		}
	}
	j := &joiner{
		partners: newPartners(class, right, fields, names, under, call.Has("asof", "within")), class: operator.Partners{Class: class},
		table: flow.NewTable(left, true), inner: call.Has("inner"), out: flow.ToStream(env.Out), report: report{warn: env.Warn},
	}
	if call.Has("within") {
		if j.within, err = clock.ParseDuration(call.Value("within")); err != nil {
			return op, err
		}
	}
	op.Sink, op.WhyNotByKey = flow.FromStream(j), "a record and its partner may be in different shards"
	op.ByTime = !call.Has("from", "asof", "within", "ago")
	op.Memory.IsBounded = !call.Has("asof", "within")
	if !op.ByTime {
		op.WhyNotByTime = "a record's partner may be from an earlier stretch of time"
	}
	// Otherwise a later NAME.x reads the partner's x, for any x, or a change of any field tells how old a partner is.
	if (len(fields) > 0 || under == nil) && !call.Has("within") && (!call.Has("asof") || slices.ContainsFunc(right, isID)) {
		op.Paths = &operator.Paths{Reads: slices.Concat(fields, left, right), KeepsRest: true}
	}
	switch from := call.Value("from"); {
	case call.Has("ago") && (call.Has("from") || under == nil):
		return op, fault.Usage("--ago takes the partners from the input, and needs --as for their fields, as in: chi host load --ago 1d --as then")
	case call.Has("ago"):
		j.delay, j.joinsOwn = &delay{partners: j.partners}, true
		j.source = j.delay
		j.delay.length, err = clock.ParseDuration(call.Value("ago"))
		op.Memory.Lengths = []clock.Duration{j.delay.length}
	case !call.Has("from"):
		op.Partners = &j.class
	case from == "" || from == "-":
		return op, fault.Usage("--from takes a file, since stdin holds the other records; for a command's output, write --from <(COMMAND)")
	default:
		j.from = &file{name: from, partners: j.partners}
		j.source, op.Sink = j.from, flow.FromStream(&selfCheck{joiner: j})
		op.WhyNotByTime = "the file of chi --from is on this machine, and may be a pipe"
		op.WhyNotByKey = op.WhyNotByTime
	}
	return op, err
}

// parseFields reads arguments that are each NAME=PATH or a list of paths. The name is "" for a path that keeps its own.
func parseFields(args []string) (fields []*record.Selector, names []string, err error) {
	for _, arg := range args {
		var name stream.Path
		if equals := record.IndexOutsidePath(arg, '='); equals >= 0 && len(record.SplitPaths(arg)) == 1 {
			if name, err = record.ParseField(arg[:equals]); err != nil {
				return nil, nil, err
			}
			arg = arg[equals+1:]
		}
		listed, err := join.ParseFields(arg)
		if err != nil {
			return nil, nil, err
		}
		fields, names = append(fields, listed...), append(names, slices.Repeat([]string{name.String()}, len(listed))...)
	}
	return fields, names, nil
}

func isID(path *record.Selector) bool { return path.Text == "@id" }

// parseOn returns the paths of a record, and those of its partner that they must equal.
func parseOn(args []string) (left, right []*record.Selector, err error) {
	if args == nil {
		args = []string{"@id"}
	}
	for _, arg := range args {
		texts := []string{arg, "@id"}
		if equals := record.IndexOutsidePath(arg, '='); equals >= 0 {
			texts = []string{arg[:equals], arg[equals+1:]}
		}
		if slices.Contains(texts, "") || texts[1][0] == '=' {
			return nil, nil, fault.At(arg, 0, "expected a path of the record and one of its partner, as in owner=login")
		}
		paths, err := record.ParseSelectors(texts)
		if err != nil {
			return nil, nil, err
		}
		left, right = append(left, paths[0]), append(right, paths[1])
	}
	return left, right, nil
}
