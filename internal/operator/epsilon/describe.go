package epsilon

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// Definition describes epsilon.
var Definition = operator.Definition{
	Name: "epsilon",
	Form: "[PATH…]",
	Flags: []operator.Flag{
		{Name: "keep", Kind: operator.List, Usage: "give each change `PATH` of its record, as it then is or last was"},
		operator.PerFlag,
	},
	New: fromCall,
}

// columns are the fields of a change.
var columns = []string{"time", "change", "key", "path", "old", "new", "diff", "first", "gap"}

func fromCall(call operator.Call, env operator.Env) (op operator.Operator, err error) {
	selectors, err := record.ParseSelectors(slices.Concat(call.Args, call.Values("keep")))
	if err != nil {
		return op, err
	}
	out, err := operator.Per(call, flow.ToStream(env.Out))
	if err != nil {
		return op, err
	}
	o := &differ{compared: selectors[:len(call.Args)], firstField: len(selectors), warn: env.Warn, recall: env.Recall, gone: map[digest]struct{}{}}
	isRead := operator.IsRead(env.Then)
	o.wanted = wanted{values: isRead("old") || isRead("new"), time: isRead("time"), key: isRead("key"), path: isRead("path"), diff: isRead("diff"), first: isRead("first")}
	if env.Recall != nil {
		// It takes all of the past to tell a first birth, so a later operator must ask for that by name.
		readsNothing := operator.Traits{Paths: &operator.Paths{}}
		o.wanted.first = operator.IsRead(append(slices.Clip(env.Then), readsNothing))("first")
	}
	o.out, o.mirror = out, flow.NewMirror(out)
	o.tracker = rows.NewTracker[subject](rows.Columns{Paths: selectors, Fields: len(call.Args) == 0})
	var places []stream.Path
	for _, kept := range selectors[len(call.Args):] {
		place := kept.Path()
		if kept.IsKeyPart() { // the change has a key of its own
			place = stream.Path{{Field: kept.Text[1:]}}
		}
		if slices.Contains(columns, place[0].Field) {
			return op, fault.Usage("a change has a %s of its own; copy the record's first, as in: pi --keep 'its_%[1]s=%s' | epsilon --keep its_%[1]s", place[0].Field, kept.Text)
		}
		o.kept, places = append(o.kept, place.String()), append(places, place)
	}
	op.Sink, op.ByKey, op.WhyNotByTime = flow.FromStream(o), !call.Has("per"), "whether a birth is a key's first depends on all earlier time"
	op.WhyNotByKey = "a span's records are written together"
	op.Memory = operator.PerMemory(call)
	if len(call.Args) > 0 {
		op.Paths = &operator.Paths{Reads: selectors}
	}
	return op, reduction.CheckOverlap(places)
}
