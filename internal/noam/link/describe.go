package link

import (
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/join"
)

// The definitions describe the commands of noam-link.
var (
	LookupDefinition = operator.Definition{
		Name: "noam-link lookup",
		Form: "Class.PATH…",
		Flags: []operator.Flag{
			{Name: "multi", Usage: "allow several owners, and list them in refs"},
			{Name: "on-conflict", Kind: operator.Text, Usage: "`ACTION` when a value has two owners: error, or warn and keep the first (default: error)"},
			{Name: "class", Kind: operator.Text, Usage: "the `CLASS` of the lookups (default: the class and the path, joined by -)"},
		},
		New: lookupOf,
	}
	EmbedDefinition = operator.Definition{
		Name: "noam-link embed",
		Form: "Class.PATH",
		Flags: []operator.Flag{
			{Name: "fields", Kind: operator.List, Usage: "copy these `PATHS`, separated by commas"},
			{Name: "ref", Kind: operator.Text, Usage: "the path holds bare ids of `CLASS`, not whole keys"},
		},
		New: embedOf,
	}
	ExtractDefinition = operator.Definition{
		Name: "noam-link extract",
		Form: "Class.PATH",
		Flags: []operator.Flag{
			{Name: "class", Kind: operator.Text, Usage: "the `CLASS` of the new records"},
			{Name: "id", Kind: operator.Text, Usage: "end each id with the element's value at `PATH`, not its position"},
			{Name: "parent", Kind: operator.Text, Usage: "add a `FIELD` that refers to the parent"},
		},
		New: extractOf,
	}
)

func lookupOf(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	if err := fault.CheckCount(call.Args, 1, -1, "noam-link lookup Class.PATH…"); err != nil {
		return op, err
	}
	sharing, err := sharingOf(call)
	if err != nil {
		return op, err
	}
	op.Sink = env.Out
	madeBy := map[string]string{}
	for _, arg := range slices.Backward(call.Args) {
		place, err := ParsePlace(arg)
		if err != nil {
			return op, err
		}
		class := cmp.Or(call.Value("class"), place.LookupClass())
		if other, taken := madeBy[class]; taken {
			return op, fault.Usage("%s and %s would both make the class %s; run lookup once for each, with its own --class", arg, other, class)
		}
		madeBy[class] = arg
		if op.Sink, err = NewLookup(place, class, sharing, op.Sink, env.Warn); err != nil {
			return op, err
		}
	}
	return op, nil
}

func sharingOf(call operator.Call) (Sharing, error) {
	switch action := cmp.Or(call.Value("on-conflict"), "error"); {
	case call.Has("multi") && call.Has("on-conflict"):
		return 0, fault.Usage("--multi allows several owners, so there is no conflict; leave out --on-conflict")
	case call.Has("multi"):
		return ListAll, nil
	case action == "warn":
		return KeepFirst, nil
	case action != "error":
		return 0, fault.Usage("--on-conflict is error or warn, not %q", action)
	}
	return Refuse, nil
}

func embedOf(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	place, err := onePlace(call, "embed")
	if err != nil {
		return op, err
	}
	fields, err := join.ParseFields(call.Values("fields")...)
	if err != nil {
		return op, err
	}
	if len(fields) == 0 {
		return op, fault.Usage("say what to copy, as in --fields firstName,score")
	}
	if err := fault.CheckClass(call.Value("ref")); err != nil && call.Has("ref") {
		return op, err
	}
	op.Sink, err = NewEmbed(place, call.Value("ref"), fields, env.Out, env.Warn)
	return op, err
}

func extractOf(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	place, err := onePlace(call, "extract")
	if err != nil {
		return op, err
	}
	options := ExtractOptions{Class: call.Value("class"), ParentField: call.Value("parent")}
	if options.Class == "" {
		return op, fault.Usage("name the class of the new records, as in --class Round")
	}
	if call.Has("id") {
		if options.ID, err = record.ParseSelector(call.Value("id")); err != nil {
			return op, err
		}
	}
	op.Sink, err = NewExtract(place, options, env.Out, env.Warn)
	return op, err
}

func onePlace(call operator.Call, command string) (*Place, error) {
	if err := fault.CheckCount(call.Args, 1, 1, "noam-link "+command+" Class.PATH"); err != nil {
		return nil, err
	}
	return ParsePlace(call.Args[0])
}
