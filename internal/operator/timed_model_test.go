package operator_test

import (
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// drawTimedSigma draws sigma with --for, --bridge or both.
func drawTimedSigma(t *rapid.T, paths []string) stage {
	call, mode := operator.Call{Name: "sigma"}, "dynamic"
	lengths := map[string]stream.Time{}
	for _, flag := range rapid.SampledFrom([][]string{{"for"}, {"bridge"}, {"for", "bridge"}}).Draw(t, "flags") {
		text, length := drawLength(t)
		call, lengths[flag] = call.With(flag, text), length
	}
	holds := func(string, any) bool { return true }
	switch rapid.IntRange(0, 3).Draw(t, "condition") {
	case 0:
		if !call.Has("bridge") {
			call.Args = []string{"true"}
		}
	case 1:
		condition := streamtest.Condition(t, paths)
		call.Args, holds = []string{condition.Text}, condition.Holds
	default: // one that comes and goes often
		call.Args, holds = []string{paths[0] + "!=null"}, func(_ string, record any) bool { return get(record, paths[0]) != nil }
	}
	if rapid.IntRange(0, 4).Draw(t, "static") == 4 {
		call, mode = call.WithSwitch("static"), "static"
	}
	return stage{
		call.String(),
		func(out stream.Sink) (stream.Sink, error) { return called(sigma.Definition, call, netChanges(out)) },
		func(h history) history {
			if h = modelSigma(h, mode, holds); call.Has("bridge") {
				h = modelBridge(h, lengths["bridge"])
			}
			if call.Has("for") {
				h = modelFor(h, lengths["for"])
			}
			return h
		},
		paths,
	}
}

func modelFor(h history, length stream.Time) history {
	v, ends := view{atEnd: true}, h.instantEnds()
	for _, l := range h {
		v.moments = append(v.moments, l.time+length)
	}
	v.at = func(i int, t stream.Time) state {
		shown := state{}
		for key, record := range h[i].state {
			for _, end := range slices.Backward(ends) {
				if end <= i && h[end].state[key] == nil {
					break
				} else if end <= i && h[end].time+length <= t {
					shown[key] = record
				}
			}
		}
		return shown
	}
	out, last := v.of(h), max(h[len(h)-1].time-1, h[len(h)-2].time)
	for i := range out[:len(out)-1] {
		out[i].time = min(out[i].time, last)
	}
	return out
}

func modelBridge(h history, length stream.Time) history {
	var ends []int
	for i := range h[:len(h)-1] {
		if h.endsCheckpoint(i) || h.endsInstant(i) {
			ends = append(ends, i)
		}
	}
	at := func(i int, _ stream.Time) state {
		kept := maps.Clone(h[i].state)
		for n, last := range ends {
			for key := range h[last].state {
				has := func(end int) bool { return h[end].state[key] != nil }
				later := ends[n+1:]
				back := slices.IndexFunc(later, has)
				if back > 0 && later[0] <= i && i < later[back] && h[later[back]].time <= h[later[0]].time+length {
					for j := last; has(j); j++ {
						kept[key] = h[j].state[key]
					}
				}
			}
		}
		return kept
	}
	return view{at: at, checkpoint: func(input state) state { return input }}.of(h)
}
