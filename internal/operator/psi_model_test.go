package operator_test

import (
	"encoding/json"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/psi"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

func drawPsi(t *rapid.T, paths []string) stage {
	call := operator.Call{Name: "psi"}
	by := ""
	if len(paths) > 1 && !slices.Contains(paths, "CNT") && !strings.HasPrefix(paths[0], "CNT.") && rapid.Bool().Draw(t, "grouped") {
		by, paths, call = paths[0], paths[1:], call.With("by", paths[0])
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.HasPrefix(path, "CNT") })
	takesPairs := func(name string) bool { return name == "CORR" || strings.HasPrefix(name, "ARG") } // omega's tests have those
	reducers, args, results := drawReducers(t, append(paths, "a"), append(slices.DeleteFunc(reduction.OverRecords.Names(), takesPairs), "P25", "P90"))
	call.Args = append(args, "CNT")
	return stage{
		call.String(),
		func(out stream.Sink) (stream.Sink, error) {
			summariser, err := called(psi.Definition, call, withoutNotes(out))
			return withoutNotes(summariser), err
		},
		func(h history) history { return modelPsi(h, by, reducers) },
		append(results, "CNT"),
	}
}

func modelPsi(h history, by string, reducers []reducer) (out history) {
	known := map[string]bool{}
	publish := func(l line, checkpoint bool, seen operator.Observation) {
		if len(l.state)+len(out.last()) > 0 || !seen.Unobserved.All() {
			out = out.become(l.time, checkpoint, summarise(l.state, by, reducers, known))
		}
	}
	for i, l := range h {
		for _, r := range reducers {
			known[r.path] = known[r.path] || has(l.state[l.key], r.path)
		}
		if l.op == stream.Tick && !l.seen.Equal(h[i-1].seen) {
			publish(l, false, l.seen)
			out = out.observe(l.time, operator.Observation{Unobserved: needed(l.state, l.seen.Unobserved)})
		} else if !l.op.HasKey() {
			out = out.mark(l.time, l.op)
		}
		if l.op == stream.State && h[i+1].op != stream.State {
			publish(l, true, l.seen)
		}
		if l.op != stream.End && h.endsInstant(i) {
			publish(l, false, h[i+1].seen)
		}
	}
	return out
}

// needed returns the unobserved classes of a summary that counts the records.
func needed(records state, unobserved stream.Unobserved) stream.Unobserved {
	lacking := unobserved.All()
	for key := range records {
		class, _ := stream.SplitKey(key)
		lacking = lacking || unobserved.Has(class)
	}
	if lacking {
		return stream.Unobserved{stream.EveryClass, "group"}
	}
	return nil
}

func summarise(records state, by string, reducers []reducer, known map[string]bool) state {
	groups := map[string][]any{}
	if by == "" {
		groups["all"] = nil
	}
	for _, record := range records {
		id := "all"
		if by != "" {
			id = groupID(get(record, by))
		}
		groups[id] = append(groups[id], record)
	}
	present := func(members []any, path string) (values []any) {
		for _, record := range members {
			if v := get(record, path); v != nil {
				values = append(values, v)
			}
		}
		return values
	}
	summaries := state{}
	for id, members := range groups {
		summary := set(nil, "CNT", spelled(count(len(members))))
		if by != "" && id != "%00" {
			summary = set(summary, by, label(present(members, by)))
		}
		for _, r := range reducers {
			if result := reduce(r.function, present(members, r.path)); result != nil {
				summary = set(summary, r.result(), result)
			} else if r.function == "SUM" && (known[r.path] || len(members) == 0) {
				summary = set(summary, r.result(), json.Number("0"))
			}
		}
		summaries["group:"+id] = summary
	}
	return summaries
}
