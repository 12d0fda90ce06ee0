package streamtest

import (
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// Start is the time at which generated histories begin: 2024-01-01.
const Start = 1704067200 * stream.Second

// The generators draw from few names and values, so that they often meet.
var (
	names  = []string{"a", "b", "c", "a", "b", "", "a.b", "x[1]", `q"\`, "é ü", "$id", "_id", "@value", "1"}
	leaves = []string{
		"0", "1", "2", "7", "-3", "0.5", "1.10", "42", "9007199254740993", `"42"`, `"a"`, `""`, `"b\tc"`, `"null"`,
		`"é'\"\n"`, "true", "false", "null", "[]", "{}",
	}
	rules = []string{
		"/*/*/a", "/*/*/a[*]", "/*/*/a[2]", "/*/*/*[*]", "/*/*/a[*]/b", "/*/*/a/*", "/*/*/*/*", "/*/*/b//*!",
		"/*/*/*[1][*]", "/Game/*", "/Player/*/*", "/Game/1//*!", `/*/*/["a.b"]`, `/*/*/""/*`, "/*/*/a[*]//*!",
	}
)

// Value draws a decoded JSON value of up to the given depth.
func Value(t *rapid.T, depth int) any {
	switch shape := rapid.IntRange(0, 3).Draw(t, "shape"); {
	case depth > 0 && shape == 2:
		return Object(t, depth)
	case depth > 0 && shape == 3:
		array := make([]any, rapid.IntRange(1, 3).Draw(t, "length"))
		for i := range array {
			array[i] = Value(t, depth-1)
		}
		return array
	}
	return Decode([]byte(rapid.SampledFrom(leaves).Draw(t, "leaf")))
}

// Object draws a decoded JSON object, with awkward names among the plain ones.
func Object(t *rapid.T, depth int) map[string]any {
	object := map[string]any{}
	for range rapid.IntRange(0, 4).Draw(t, "fields") {
		object[rapid.SampledFrom(names).Draw(t, "name")] = Value(t, depth-1)
	}
	return object
}

// Rules draws a sequence of rules that covers every value.
func Rules(t *rapid.T) partition.Rules {
	texts := rapid.SliceOfN(rapid.SampledFrom(rules), 0, 3).Draw(t, "rules")
	parsed, err := partition.Parse(append(texts, rapid.SampledFrom([]string{"ETF", "EAO", "EAV"}).Draw(t, "last"))...)
	Must(t, err)
	return parsed
}

// History draws a stream of a few Player and Game records, split by rules,
// whose fields are drawn by Object.
func History(t *rapid.T, rules partition.Rules) []*stream.Event {
	return HistoryOf(t, rules, func(t *rapid.T) map[string]any { return Object(t, 3) })
}

// HistoryOf is History with records of the caller's own shape. It has a
// checkpoint, several deltas at one time, ticks, and keys that come back.
func HistoryOf(t *rapid.T, rules partition.Rules, draw func(*rapid.T) map[string]any) []*stream.Event {
	events := []*stream.Event{stream.NewBegin(Start, "", false)}
	mirror := record.NewMirror(stream.SinkFunc(func(e *stream.Event) error {
		events = append(events, e.Clone())
		return nil
	}))
	keys := []string{"Player:mary", "Player:a:b/c", "Game:1", "Game:é \"2\""}
	values := map[string]map[string]any{}
	split := func(key string) []stream.Attr {
		attrs, err := rules.Split(key, []byte(Encode(values[key])))
		Must(t, err)
		return attrs
	}
	now := Start
	for _, key := range keys[:rapid.IntRange(0, 3).Draw(t, "checkpoint")] {
		values[key] = draw(t)
		Must(t, mirror.State(now, key, split(key)))
	}
	pause := rapid.SampledFrom([]stream.Time{0, 0, 250_000, 1e6, 5e6, 10e6, 10e6, 35e6})
	for range rapid.IntRange(0, 25).Draw(t, "deltas") {
		now += pause.Draw(t, "pause")
		key := rapid.SampledFrom(keys).Draw(t, "key")
		switch action := rapid.IntRange(0, 9).Draw(t, "action"); {
		case action == 9:
			events = append(events, &stream.Event{Time: now, Op: stream.Tick})
		case action == 8:
			delete(values, key)
			Must(t, mirror.Delete(now, key))
		case action >= 5 || values[key] == nil:
			values[key] = draw(t)
			Must(t, mirror.Put(now, key, split(key)))
		default:
			fresh := draw(t)
			for _, name := range slices.Sorted(maps.Keys(fresh))[:min(1+action%2, len(fresh))] {
				values[key][name] = fresh[name]
			}
			Must(t, mirror.Put(now, key, split(key)))
		}
	}
	return append(events, &stream.Event{Time: now + pause.Draw(t, "pause"), Op: stream.End})
}
