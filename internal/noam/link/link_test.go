package link_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/noam/link"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

type builder func(out stream.Sink) (stream.Sink, error)

func place(t streamtest.T, text string) *link.Place {
	p, err := link.ParsePlace(text)
	streamtest.Must(t, err)
	return p
}

func lookup(t streamtest.T, text string, multi bool) builder {
	return func(out stream.Sink) (stream.Sink, error) {
		sharing := link.Refuse
		if multi {
			sharing = link.ListAll
		}
		return link.NewLookup(place(t, text), "By", sharing, out, fault.Quiet)
	}
}

func embed(t streamtest.T, text, list string) builder {
	fields, err := join.ParseFields(list)
	streamtest.Must(t, err)
	return func(out stream.Sink) (stream.Sink, error) {
		return link.NewEmbed(place(t, text), "", fields, out, fault.Quiet)
	}
}

func extract(t streamtest.T, text string) builder {
	return func(out stream.Sink) (stream.Sink, error) {
		return link.NewExtract(place(t, text), link.ExtractOptions{Class: "Part"}, out, fault.Quiet)
	}
}

// history draws records whose field a is full of references, under any partition.
func history(t *rapid.T) []*stream.Event {
	reference := rapid.SampledFrom([]any{"Player:mary", "Player:a:b/c", "Game:1", "Game:none", "plain", nil, true})
	return streamtest.HistoryOf(t, streamtest.Rules(t), func(t *rapid.T) map[string]any {
		object := streamtest.Object(t, 3)
		var list []any
		for range rapid.IntRange(0, 3).Draw(t, "references") {
			element := reference.Draw(t, "reference")
			if rapid.Bool().Draw(t, "nested") {
				element = map[string]any{"b": element, "c": streamtest.Value(t, 1)}
			}
			list = append(list, element)
		}
		if len(list) == 1 {
			object["a"] = list[0]
		} else if list != nil {
			object["a"] = list
		}
		return object
	})
}

var patterns = rapid.SampledFrom([]string{"a", "a[*]", "a[*]", "a[*].b", "a[*].b", "a.b", "a[2]", "b[*][*]", `["a.b"]`})

// eachMatch is the naive reading of a pattern, in the Player records of a state.
func eachMatch(state streamtest.State, text string, visit func(key string, path stream.Path, v any)) {
	pattern, _ := stream.ParsePattern(text)
	for _, key := range slices.Sorted(maps.Keys(state)) {
		paths := []stream.Path{nil}
		for _, step := range pattern {
			var longer []stream.Path
			for _, path := range paths {
				if step.Position != stream.AnyPosition {
					longer = append(longer, path.Child(step))
					continue
				}
				for position := 1; position <= 3; position++ {
					longer = append(longer, path.Child(stream.Step{Position: position}))
				}
			}
			paths = longer
		}
		for _, path := range paths {
			v, found := streamtest.Get(state[key], path)
			if literal := (stream.Path{{Field: text}}); !found && text == "a.b" {
				v, _ = streamtest.Get(state[key], literal)
				path = literal
			}
			if v != nil && strings.HasPrefix(key, "Player:") {
				visit(key, path, v)
			}
		}
	}
}

// settled returns the state at the end of the checkpoint, at each tick and at each time's end.
func settled(input, events []*stream.Event) (states []streamtest.State) {
	checkpoint := streamtest.State{}
	for _, step := range streamtest.Replay(events) {
		switch step.Op {
		case stream.State:
			checkpoint = step.State
		case stream.Tick:
			states = append(states, step.State)
		}
	}
	for _, instant := range streamtest.Instants(input) {
		states = append(states, streamtest.StateAt(events, instant.Time))
	}
	return append(states, checkpoint)
}

func checkAfresh(t *rapid.T, input []*stream.Event, build builder, afresh func(streamtest.State) streamtest.State) {
	got := settled(input, streamtest.Run(t, input, build))
	for i, state := range settled(input, input) {
		if want := afresh(state); !reflect.DeepEqual(got[i], want) {
			t.Fatalf("from %s\n got %s\nwant %s", streamtest.Encode(state), streamtest.Encode(got[i]), streamtest.Encode(want))
		}
	}
}

func owners(state streamtest.State, pattern string) map[string][]any {
	owners := map[string][]any{}
	eachMatch(state, pattern, func(key string, _ stream.Path, v any) {
		id, isText := v.(string)
		if !isText {
			if id = streamtest.Encode(v); id[0] == '[' || id[0] == '{' {
				return
			}
		}
		if id != "" && !slices.Contains(owners["By:"+id], any(key)) {
			owners["By:"+id] = append(owners["By:"+id], key)
		}
	})
	return owners
}

func TestLookupsEqualComputingThemAfresh(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		input, pattern, shared := history(t), patterns.Draw(t, "pattern"), false
		checkAfresh(t, input, lookup(t, "Player."+pattern, true), func(state streamtest.State) streamtest.State {
			want := maps.Clone(state)
			for key, refs := range owners(state, pattern) {
				want[key], shared = map[string]any{"refs": refs}, shared || len(refs) > 1
			}
			return want
		})
		single := lookup(t, "Player."+pattern, false)
		if shared {
			operator, _ := single(stream.SinkFunc(func(*stream.Event) error { return nil }))
			if err := streamtest.Feed(t, operator, input); err == nil || !strings.Contains(err.Error(), "Player:a:b/c and Player:mary") {
				t.Fatalf("two owners gave %v", err)
			}
			return
		}
		checkAfresh(t, input, single, func(state streamtest.State) streamtest.State {
			want := maps.Clone(state)
			for key, refs := range owners(state, pattern) {
				want[key] = map[string]any{"ref": refs[0]}
			}
			return want
		})
	})
}

func TestCopiesEqualComputingThemAfresh(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		pattern := patterns.Draw(t, "pattern")
		checkAfresh(t, history(t), embed(t, "Player."+pattern, "a,b.a,c[2]"), func(state streamtest.State) streamtest.State {
			want := maps.Clone(state)
			eachMatch(state, pattern, func(key string, path stream.Path, v any) {
				if target, _ := v.(string); strings.Contains(target, ":") {
					var copied any = map[string]any{"ref": target}
					for _, field := range []stream.Path{{{Field: "a"}}, {{Field: "b"}, {Field: "a"}}, {{Field: "c"}, {Position: 2}}} {
						if v, ok := streamtest.Get(state[target], field); ok {
							copied = streamtest.Set(copied, field, v)
						}
					}
					want[key] = streamtest.Set(want[key], path, copied)
				}
			})
			return want
		})
	})
}

func TestExtractedRecordsEqualComputingThemAfresh(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		pattern := patterns.Draw(t, "pattern")
		checkAfresh(t, history(t), extract(t, "Player."+pattern), func(state streamtest.State) streamtest.State {
			want := maps.Clone(state)
			eachMatch(state, pattern, func(key string, path stream.Path, v any) {
				child := "Part" + strings.TrimPrefix(key, "Player")
				for _, step := range path {
					if step.Position > 0 && strings.Contains(pattern, "*") {
						child += fmt.Sprint(":", step.Position)
					}
				}
				if _, isObject := v.(map[string]any); !isObject {
					v = map[string]any{"value": v}
				}
				want[child], want[key] = v, streamtest.Set(want[key], path, child)
			})
			return want
		})
	})
}

func TestEmbedKeepsThePartition(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		input := history(t)
		names := func(events []*stream.Event) map[string][]string {
			live, names := record.Table{}, map[string][]string{}
			for _, e := range events {
				live.Apply(e)
			}
			for key, r := range live {
				for _, attr := range r.Attrs() {
					names[key] = append(names[key], attr.Name)
				}
				slices.Sort(names[key])
			}
			return names
		}
		output := streamtest.Run(t, input, embed(t, "Player."+patterns.Draw(t, "pattern"), "c"))
		if got, want := names(output), names(input); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q\nwant %q", got, want)
		}
	})
}

func FuzzPlace(f *testing.F) {
	for _, seed := range []string{"User.email", "U.a[*].b", `U["a,b"]`, "U.Max Temp", "U.a[0]", "U.[1]", "U..", "U.@id"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := link.ParsePlace(text); err == nil && !stream.ValidClass(p.LookupClass()) {
			t.Fatalf("%q gives the class %q", text, p.LookupClass())
		}
		if fields, err := join.ParseFields(text); err == nil && len(fields) == 0 {
			t.Fatalf("%q gives no fields and no error", text)
		}
	})
}

// BenchmarkOneUpdate changes a record's email, name, friend and one of its tags.
func BenchmarkOneUpdate(b *testing.B) {
	for _, operator := range []struct {
		name  string
		build builder
	}{{"lookup", lookup(b, "User.email", false)}, {"embed", embed(b, "User.friend", "name")}, {"extract", extract(b, "User.tags[*]")}} {
		for _, records := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(operator.name, "/", records), func(b *testing.B) {
				sink, err := operator.build(stream.SinkFunc(func(*stream.Event) error { return nil }))
				streamtest.Must(b, err)
				write := func(op stream.Op, t, n int) {
					text := fmt.Appendf(nil, `"%d"`, n)
					streamtest.Must(b, sink.Write(&stream.Event{Time: stream.Time(t), Op: op, Key: fmt.Sprint("User:", n*7919%records), Set: []stream.Attr{
						{Name: "email", Value: text}, {Name: "name", Value: text}, {Name: "tags[1]", Value: text},
						{Name: "friend", Value: fmt.Appendf(nil, `"User:%d"`, (n+n/records)%records)},
					}}))
				}
				n := 0
				for ; n < records; n++ {
					write(stream.State, 0, n)
				}
				streamtest.Must(b, sink.Write(&stream.Event{Op: stream.Tick}))
				for ; b.Loop(); n++ {
					write(stream.Update, n, n)
				}
			})
		}
	}
}
