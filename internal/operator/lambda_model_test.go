package operator_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/lambda"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func drawLambda(t *rapid.T, paths []string) stage {
	call, name := operator.Call{Name: "lambda"}, "life"
	by := rapid.SliceOfN(rapid.SampledFrom(paths), 0, 2).Draw(t, "by")
	for _, path := range by {
		call = call.With("by", path)
	}
	var least stream.Time
	if rapid.Bool().Draw(t, "min") {
		var text string
		text, least = drawLength(t)
		call = call.With("min", text)
	}
	if rapid.Bool().Draw(t, "as") {
		name = rapid.SampledFrom([]string{"spell", "o"}).Draw(t, "name")
		call = call.With("as", name)
	}
	return stage{
		call.String(),
		func(out stream.Sink) (stream.Sink, error) { return called(lambda.Definition, call, out) },
		func(h history) history { return modelLambda(h, by, least, name) },
		slices.Compact([]string{name + ".duration", paths[0]}),
	}
}

func modelLambda(h history, by []string, least stream.Time, name string) history {
	h = slices.DeleteFunc(slices.Clone(h), func(l line) bool { return l.op == stream.Span })
	if n := len(h) - 2; h[n].op == stream.Tick && h[n].time == h[n+1].time {
		h = slices.Delete(h, n, n+1)
	}
	labels := func(record any) (texts []string) {
		for _, path := range by {
			switch v := get(record, path).(type) {
			case nil:
				texts = append(texts, "")
			case json.Number:
				texts = append(texts, string(spelled(rational(v))))
			default:
				texts = append(texts, text(v))
			}
		}
		return texts
	}
	goesOn := func(key string, from, to int) bool {
		return h[from].state[key] != nil && h[to].state[key] != nil && slices.Equal(labels(h[from].state[key]), labels(h[to].state[key]))
	}
	ends := append(h.instantEnds(), len(h)-1)
	livesThrough := func(i int, _ stream.Time) state {
		lives := state{}
		for n := 1; n < len(ends) && ends[n] <= i; n++ {
			running := h[ends[n]].op == stream.End
			for key, record := range h[ends[n-1]].state {
				first := n - 1
				for first > 0 && goesOn(key, ends[first-1], ends[first]) {
					first--
				}
				start, end := h[ends[first]].time, h[ends[n]].time
				if end-start < least || !running && (start == end || goesOn(key, ends[n-1], ends[n])) {
					continue
				}
				lives[key+":"+string(start.AppendSeconds(nil))] = set(maps.Clone(record.(map[string]any)), name, map[string]any{
					"key": key, "start": start.String(), "end": end.String(), "duration": spelled(seconds(end - start)),
					"open_start": start == h[0].time, "open_end": running,
				})
			}
		}
		return lives
	}
	return view{at: livesThrough, atEnd: true}.of(h)
}

func TestALifeEndsWhereItsClassIsUnobserved(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		input := streamtest.WithOutages(t, streamtest.HistoryOf(t, streamtest.Rules(t), drawRecord))
		h, want, got := modelOf(input), map[string]stream.Time{}, map[string]stream.Time{}
		lives := map[string]string{} // by the key of the record that leads it
		for _, p := range (phiModel{}).parts(h, h[0].time, stream.MaxTime) {
			maps.DeleteFunc(lives, func(key, _ string) bool { return p.state[key] == nil || !p.observes(key) })
			for key := range p.state {
				if p.observes(key) && p.length > 0 {
					lives[key] = cmp.Or(lives[key], key+":"+string(p.time.AppendSeconds(nil)))
					want[lives[key]] += p.length
				}
			}
		}
		// The model has one state for each time, so a tick must not divide one.
		input = slices.DeleteFunc(input, func(e *stream.Event) bool { return e.Op == stream.Tick && e.Extra == nil })
		output := streamtest.Run(t, input, func(out stream.Sink) (stream.Sink, error) {
			return called(lambda.Definition, operator.Call{Name: "lambda"}, out)
		})
		for key, life := range modelOf(output).last() {
			if length, _ := stream.ParseSeconds([]byte(text(get(life, "life.duration")))); length > 0 {
				got[key] = length
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("on\n%s\nthe lives are %v\nand not %v", streamtest.Text(t, input), got, want)
		}
	})
}
