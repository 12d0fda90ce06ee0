// Package streamtest makes random histories for property tests, and replays
// them naively, as whole states of decoded JSON, to compare with.
package streamtest

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/stream"
)

// T is the part of testing.T and rapid.T that is needed here.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Check is rapid.Check with a fixed seed, unless -rapid.seed names another.
func Check(t rapid.TB, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		Must(t, seed.Set("20130201"))
	}
	rapid.Check(t, property)
}

// Must fails the test on an error.
func Must(t T, err error) {
	t.Helper()
	if drawn, ok := t.(*rapid.T); ok && IsUnreadable(err) {
		drawn.SkipNow()
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Text spells events as lines.
func Text(t T, events []*stream.Event) string {
	t.Helper()
	var text []byte
	for _, e := range events {
		var err error
		text, err = stream.AppendLine(text, e)
		Must(t, err)
	}
	return string(text)
}

// Parse reads a whole, valid stream.
func Parse(t T, text string) (events []*stream.Event) {
	t.Helper()
	Must(t, stream.Copy(stream.SinkFunc(func(e *stream.Event) error {
		events = append(events, e.Clone())
		return nil
	}), stream.NewReader(strings.NewReader(text))))
	return events
}

// Feed writes events to sink through a real Reader, whose buffers are reused.
func Feed(t T, sink stream.Sink, events []*stream.Event) error {
	t.Helper()
	return stream.Copy(sink, stream.NewReader(strings.NewReader(Text(t, events))))
}

// Run passes events through an operator, and returns its output, which must be a valid stream.
func Run(t T, events []*stream.Event, build func(out stream.Sink) (stream.Sink, error)) []*stream.Event {
	t.Helper()
	var output strings.Builder
	operator, err := build(stream.NewWriter(&output))
	Must(t, err)
	Must(t, Feed(t, operator, events))
	return Parse(t, output.String())
}

// A State is the decoded value of each live record, by key. Numbers are json.Number.
type State map[string]any

// Decode reads valid JSON.
func Decode(text []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		panic(err)
	}
	return v
}

// Encode spells a decoded value, with sorted fields.
func Encode(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// A Step is an event with the whole state after it.
type Step struct {
	*stream.Event
	State State
}

// Replay returns the state after each event.
func Replay(events []*stream.Event) []Step {
	attrs, state := map[string]map[string][]byte{}, State{}
	steps := make([]Step, len(events))
	for i, e := range events {
		if e.Op.IsWhole() {
			attrs[e.Key] = map[string][]byte{}
		}
		if live := attrs[e.Key]; live != nil {
			for _, name := range e.Unset {
				delete(live, name)
			}
			for _, attr := range e.Set {
				live[attr.Name] = attr.Value
			}
			state = maps.Clone(state)
			state[e.Key] = assemble(live)
			if e.Op == stream.Delete {
				delete(attrs, e.Key)
				delete(state, e.Key)
			}
		}
		steps[i] = Step{e, state}
	}
	return steps
}

// An Instant is the state at the end of one instant.
type Instant struct {
	Time  stream.Time
	Span  bool
	State State
}

// Instants returns the instants of a stream. A lone tick or end makes none.
func Instants(events []*stream.Event) (instants []Instant) {
	open := false
	for _, step := range Replay(events) {
		if step.Op == stream.Tick || step.Op == stream.End {
			open = false
			continue
		}
		if !open || instants[len(instants)-1].Time != step.Time {
			instants, open = append(instants, Instant{Time: step.Time}), true
		}
		last := &instants[len(instants)-1]
		last.State, last.Span = step.State, last.Span || step.Op == stream.Span
	}
	return instants
}

// StateAt returns the state after all events up to and including t.
func StateAt(events []*stream.Event, t stream.Time) State {
	state := State{}
	for _, step := range Replay(events) {
		if step.Time <= t {
			state = step.State
		}
	}
	return state
}

func assemble(attrs map[string][]byte) any {
	paths := map[string]stream.Path{}
	for name := range attrs {
		paths[name], _ = stream.ParsePath(name)
	}
	names := slices.Sorted(maps.Keys(attrs))
	slices.SortStableFunc(names, func(a, b string) int { return len(paths[a]) - len(paths[b]) })
	var whole any = map[string]any{}
	for _, name := range names {
		whole = Set(whole, paths[name], Decode(attrs[name]))
	}
	return whole
}

// Set returns a copy of v with replacement at path.
func Set(v any, path stream.Path, replacement any) any {
	if len(path) == 0 {
		return replacement
	}
	if position := path[0].Position; position > 0 {
		old, _ := v.([]any)
		array := make([]any, max(position, len(old)))
		copy(array, old)
		array[position-1] = Set(array[position-1], path[1:], replacement)
		return array
	}
	old, _ := v.(map[string]any)
	object := map[string]any{}
	maps.Copy(object, old)
	object[path[0].Field] = Set(object[path[0].Field], path[1:], replacement)
	return object
}

// Get returns what stands at path in v.
func Get(v any, path stream.Path) (found any, ok bool) {
	for _, step := range path {
		array, _ := v.([]any)
		object, _ := v.(map[string]any)
		if step.Position > 0 && step.Position <= len(array) {
			v = array[step.Position-1]
		} else if v, ok = object[step.Field]; !ok || step.Position > 0 {
			return nil, false
		}
	}
	return v, true
}
