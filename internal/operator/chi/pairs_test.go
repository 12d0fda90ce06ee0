package chi_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/chi"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func drawHistory(t *rapid.T) []*stream.Event {
	events := streamtest.HistoryOf(t, streamtest.Rules(t), func(t *rapid.T) map[string]any {
		record := map[string]any{"n": json.Number(rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "n"))}
		if g := rapid.SampledFrom([]any{nil, json.Number("1"), "1", "b"}).Draw(t, "g"); g != nil {
			record["g"] = g
		}
		return record
	})
	events[0].Extra = append(events[0].Extra, stream.Attr{Name: "names", Value: []byte(`["g"]`)})
	return events
}

func join(t *rapid.T, call operator.Call, events []*stream.Event) []streamtest.Step {
	return streamtest.Replay(streamtest.Run(t, events, func(out stream.Sink) (stream.Sink, error) {
		op, err := chi.Definition.New(call, operator.Env{Out: out, Warn: fault.Quiet})
		return op.Sink, err
	}))
}

func stateAt(steps []streamtest.Step, at stream.Time) streamtest.State {
	state := streamtest.State{}
	for _, step := range steps {
		if step.Time <= at && step.State != nil {
			state = step.State
		}
	}
	return state
}

func field(record any, name string) any { return record.(map[string]any)[name] }

func matches(a, b any) bool {
	spell := func(record any) string { return strings.Trim(streamtest.Encode(field(record, "g")), `"`) }
	return field(a, "g") != nil && spell(a) == spell(b)
}

func withPartner(record, partner any) any {
	joined := maps.Clone(record.(map[string]any))
	joined["p"] = map[string]any{"n": field(partner, "n")}
	return joined
}

func TestAJoinOnAFieldHasEveryPairAtEveryTime(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		events, call := drawHistory(t), operator.Call{Args: []string{"Game", "n"}}.With("on", "g=g").With("as", "p")
		var ago stream.Time
		if rapid.Bool().Draw(t, "inner") {
			call = call.WithSwitch("inner")
		}
		if rapid.Bool().Draw(t, "ago") {
			call, ago = call.With("ago", "5s"), 5*stream.Second
		}
		input, output := streamtest.Replay(events), join(t, call, events)
		end := input[len(input)-1].Time
		for i := range 2 * len(input) {
			at := input[i/2].Time + stream.Time(i%2)*ago
			if at >= end {
				continue
			}
			want := streamtest.State{}
			for key, record := range stateAt(input, at) {
				if strings.HasPrefix(key, "Game:") && ago == 0 {
					continue
				}
				if !call.Has("inner") {
					want[key] = record
				}
				for other, partner := range stateAt(input, at-ago) {
					if id, isGame := strings.CutPrefix(other, "Game:"); isGame && matches(record, partner) {
						delete(want, key)
						want[key+":"+stream.EscapeIDPart(id)] = withPartner(record, partner)
					}
				}
			}
			if got := stateAt(output, at); !reflect.DeepEqual(got, want) {
				t.Fatalf("at %v: got %v, want %v", at, got, want)
			}
		}
	})
}
