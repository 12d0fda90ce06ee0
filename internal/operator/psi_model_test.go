package operator_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/psi"
	"github.com/deltapipe/deltapipe/stream"
)

func drawPsi(t *rapid.T, paths []string) stage {
	var options psi.Options
	by := ""
	if len(paths) > 1 && !slices.Contains(paths, "CNT") && rapid.Bool().Draw(t, "grouped") {
		by, paths, options.By = paths[0], paths[1:], paths[:1]
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.HasPrefix(path, "CNT") })
	reducers, args, results := drawReducers(t, append(paths, "a"), strings.Fields("CNT SUM MIN MAX AVG MEDIAN P25 P90 STDDEV UNIQUE"))
	options.Args = append(args, "CNT")
	return stage{
		fmt.Sprint("psi ", options),
		func(out stream.Sink) (stream.Sink, error) { return psi.New(options, out, fault.Quiet) },
		func(h history) history { return modelPsi(h, by, reducers) },
		append(results, "CNT"),
	}
}

func modelPsi(h history, by string, reducers []reducer) (out history) {
	for i, l := range h {
		if !l.op.HasKey() {
			out = out.mark(l.time, l.op)
		}
		if l.op == stream.State && h[i+1].op != stream.State {
			out = out.become(l.time, true, summarise(l.state, by, reducers))
		}
		if l.op != stream.End && h.endsInstant(i) {
			out = out.become(l.time, false, summarise(l.state, by, reducers))
		}
	}
	return out
}

func summarise(records state, by string, reducers []reducer) state {
	groups := map[string][]any{}
	if by == "" {
		groups["all"] = nil
	}
	for _, record := range records {
		id := "all"
		if v := get(record, by); by != "" && (v == nil || v == "") {
			id = "%00"
		} else if by != "" {
			id = strings.NewReplacer("%", "%25", ":", "%3A").Replace(text(v))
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
	labels, leaders := map[string]any{}, map[string]string{}
	for _, id := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }) {
		if by == "" || id == "%00" {
			continue
		}
		labels[id] = reduce("UNIQUE", present(groups[id], by)).([]any)[0]
		if leader, found := leaders[text(byValue(labels[id]))]; found {
			groups[leader] = append(groups[leader], groups[id]...)
			delete(groups, id)
		} else {
			leaders[text(byValue(labels[id]))] = id
		}
	}
	summaries := state{}
	for id, members := range groups {
		summary := set(nil, "CNT", spelled(count(len(members))))
		if by != "" && id != "%00" {
			summary = set(summary, by, labels[id])
		}
		for _, r := range reducers {
			if result := reduce(r.function, present(members, r.path)); result != nil {
				summary = set(summary, r.result(), result)
			} else if r.function == "SUM" {
				summary = set(summary, r.result(), json.Number("0"))
			}
		}
		summaries["group:"+id] = summary
	}
	return summaries
}
