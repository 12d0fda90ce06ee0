package epsilon_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/epsilon"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// A side is a decoded value, spelled, or "" if it is absent.
func side(v any, exists bool) string {
	if !exists {
		return ""
	}
	return streamtest.Encode(v)
}

// members returns those of an object or an array, and which of the two it is.
func members(v any) (found map[stream.Step]any, kind string) {
	found = map[stream.Step]any{}
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			found[stream.Step{Field: name}] = member
		}
		return found, "object"
	case []any:
		for i, member := range v {
			found[stream.Step{Position: i + 1}] = member
		}
		return found, "array"
	}
	return nil, ""
}

// differences compares two decoded values, and returns "PATH OLD NEW" for each deepest place that differs.
func differences(path stream.Path, old, current any, hadOld, hasCurrent bool) (lines []string) {
	before, oldKind := members(old)
	after, kind := members(current)
	if kind == "" || kind != oldKind {
		if was, now := side(old, hadOld), side(current, hasCurrent); was != now {
			return []string{fmt.Sprint(path, " ", was, " ", now)}
		}
		return nil
	}
	steps := maps.Clone(before)
	maps.Copy(steps, after)
	for step := range steps {
		_, had := before[step]
		_, has := after[step]
		lines = append(lines, differences(path.Child(step), before[step], after[step], had, has)...)
	}
	return lines
}

// model compares the whole states at the ends of the instants.
func model(events []*stream.Event) (lines []string) {
	steps, before, lived := streamtest.Replay(events), streamtest.State{}, map[string]bool{}
	for i, step := range steps[:len(steps)-1] {
		next := steps[i+1]
		if step.Op != stream.State && next.Time == step.Time && next.Op.HasKey() {
			continue
		}
		keys := maps.Clone(before)
		maps.Copy(keys, step.State)
		for key := range keys {
			old, had := before[key]
			current, has := step.State[key]
			kind := map[[2]bool]string{{true, true}: "changed <nil>", {true, false}: "removed <nil>", {false, true}: fmt.Sprint("added ", !lived[key])}[[2]bool{had, has}]
			for _, line := range differences(nil, old, current, had, has) {
				if step.Op != stream.State {
					lines = append(lines, fmt.Sprint(step.Time, " ", key, " ", kind, " ", line))
				}
			}
			lived[key] = true
		}
		before = step.State
	}
	return slices.Sorted(slices.Values(lines))
}

func TestChangesAreTheDifferencesBetweenInstants(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		events := streamtest.History(t, streamtest.Rules(t))
		out := streamtest.Run(t, events, func(out stream.Sink) (stream.Sink, error) {
			op, err := epsilon.Definition.New(operator.Call{}, operator.Env{Out: out, Warn: fault.Quiet})
			return op.Sink, err
		})
		var got []string
		steps := streamtest.Replay(out)
		for _, step := range steps {
			if c, isChange := step.State[step.Key].(map[string]any); isChange {
				path, _ := c["path"].(string)
				old, had := c["old"]
				current, has := c["new"]
				got = append(got, fmt.Sprintf("%v %v %v %v %s %s %s", step.Time, c["key"], c["change"], c["first"], path, side(old, had), side(current, has)))
			}
		}
		slices.Sort(got)
		if want := model(events); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
		if kept := len(steps[len(steps)-1].State); kept != len(got) {
			t.Fatalf("%d changes have only %d keys", len(got), kept)
		}
	})
}
