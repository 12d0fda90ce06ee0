package entity_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/noam/entity"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// history draws records that refer to each other: a Player has pals, and any record likes.
func history(t *rapid.T) []*stream.Event {
	keys := rapid.SampledFrom([]any{"Player:mary", "Player:a:b/c", "Game:1", `Game:é "2"`, "Game:none"})
	return streamtest.HistoryOf(t, streamtest.Rules(t), func(t *rapid.T) map[string]any {
		object := streamtest.Object(t, 2)
		object["a"], object["b"] = append([]any{}, rapid.SliceOfN(keys, 0, 3).Draw(t, "likes")...), keys.Draw(t, "pal")
		return object
	})
}

func likesAndPals(t streamtest.T) entity.Relations {
	relations, err := entity.ParseRelations([]string{"likes=Player.a[*]", "likes=Game.a[*]", "pal=Player.b"}, []string{"pal"}, []string{"likes=c", "pal=c"})
	streamtest.Must(t, err)
	return relations
}

func wrap(t *rapid.T, events []*stream.Event) []*stream.Event {
	relations := likesAndPals(t)
	return streamtest.Run(t, events, func(out stream.Sink) (stream.Sink, error) { return entity.NewWrap(relations, out, fault.Quiet), nil })
}

func repartition(t *rapid.T, events []*stream.Event) []*stream.Event {
	rules := streamtest.Rules(t)
	return streamtest.Run(t, events, func(out stream.Sink) (stream.Sink, error) { return partition.NewOperator(rules, out), nil })
}

func merge(t streamtest.T, replicas ...[]*stream.Event) []*stream.Event {
	var inputs []*stream.Reader
	for _, events := range replicas {
		inputs = append(inputs, stream.NewReader(strings.NewReader(streamtest.Text(t, events))))
	}
	var output strings.Builder
	streamtest.Must(t, entity.Merge(stream.NewWriter(&output), inputs...))
	return streamtest.Parse(t, output.String())
}

// timeline replays a stream once, and returns its state at the end of any time.
func timeline(events []*stream.Event) func(stream.Time) streamtest.State {
	steps := streamtest.Replay(events)
	return func(t stream.Time) streamtest.State {
		for _, step := range slices.Backward(steps) {
			if step.Time <= t {
				return step.State
			}
		}
		return streamtest.State{}
	}
}

func times(events []*stream.Event) (all []stream.Time) {
	for _, e := range events {
		all = append(all, e.Time)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func checkSame(t *rapid.T, got, want []*stream.Event) {
	gotAt, wantAt := timeline(got), timeline(want)
	for _, at := range times(slices.Concat(got, want)) {
		if !reflect.DeepEqual(gotAt(at), wantAt(at)) {
			t.Fatalf("at %v\n got %s\nwant %s", at, streamtest.Encode(gotAt(at)), streamtest.Encode(wantAt(at)))
		}
	}
}

type decoded struct {
	Data        any
	Invalidated bool
	Added       float64
	Deleted     float64
	Modified    struct{ Any, Content, Relations, Cache float64 }
	Relations   []struct {
		Kind, Target, Direction string
		Added                   float64
		Invalidated             bool
	}
	Cache map[string]map[string]struct{ Data, Last any }
}

func decode(t *rapid.T, v any) (e decoded) {
	decoder := json.NewDecoder(strings.NewReader(streamtest.Encode(v)))
	decoder.UseNumber()
	streamtest.Must(t, decoder.Decode(&e))
	return e
}

func final(events []*stream.Event) streamtest.State {
	return streamtest.StateAt(events, stream.MaxTime)
}

func TestUnwrapUndoesWrap(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		input := history(t)
		if rapid.Bool().Draw(t, "any values") {
			input = streamtest.History(t, streamtest.Rules(t))
		}
		entities := wrap(t, input)
		unwrap := func(out stream.Sink) (stream.Sink, error) { return entity.NewUnwrap(out) }
		checkSame(t, streamtest.Run(t, entities, unwrap), input)
		checkSame(t, streamtest.Run(t, repartition(t, entities), unwrap), input)
		checkSame(t, wrap(t, repartition(t, input)), entities)
	})
}

// edges lists "owner kind direction target" for the references of a plain state.
func edges(state streamtest.State) map[string]bool {
	all := map[string]bool{}
	for key, v := range state {
		for _, target := range v.(map[string]any)["a"].([]any) {
			all[fmt.Sprint(key, " likes forward ", target)], all[fmt.Sprint(target, " likes backward ", key)] = true, true
		}
		if pal := v.(map[string]any)["b"]; strings.HasPrefix(key, "Player:") {
			all[fmt.Sprint(key, " pal both ", pal)], all[fmt.Sprint(pal, " pal both ", key)] = true, true
		}
	}
	return all
}

func TestValidRelationsAndCopiesFollowTheReferences(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		input := history(t)
		inputAt, outputAt := timeline(input), timeline(wrap(t, input))
		for _, at := range times(input) {
			state := inputAt(at)
			want := edges(state)
			for key, v := range outputAt(at) {
				e, copies := decode(t, v), map[string]any{}
				for _, r := range e.Relations {
					edge := strings.Join([]string{key, r.Kind, r.Direction, r.Target}, " ")
					if !r.Invalidated && !want[edge] {
						t.Fatalf("%s is valid twice, or has no reference", edge)
					} else if r.Invalidated {
						continue
					}
					if delete(want, edge); r.Direction != "backward" && state[r.Target] != nil {
						fields := maps.Clone(state[r.Target].(map[string]any))
						maps.DeleteFunc(fields, func(name string, _ any) bool { return name != "c" })
						copies[r.Kind+" "+r.Target] = fields
					}
				}
				for edge := range want {
					if strings.HasPrefix(edge, key+" ") {
						t.Fatalf("%s is missing", edge)
					}
				}
				got := map[string]any{}
				for kind, byTarget := range e.Cache {
					for target, c := range byTarget {
						if c.Data != nil {
							got[kind+" "+target] = c.Data
						}
					}
				}
				if !reflect.DeepEqual(got, copies) {
					t.Fatalf("%s caches %v, want %v", key, got, copies)
				}
			}
		}
	})
}

// checkKeeps fails unless later holds each entity and relation of earlier, and each invalidation.
func checkKeeps(t *rapid.T, later, earlier streamtest.State) {
	for key, v := range earlier {
		before, after := decode(t, v), decode(t, later[key])
		if later[key] == nil || before.Invalidated && !after.Invalidated && after.Added <= before.Deleted {
			t.Fatalf("%s was lost, or revived without being added again", key)
		}
		for _, r := range before.Relations {
			invalidated := r
			invalidated.Invalidated = true
			if !slices.Contains(after.Relations, r) && !slices.Contains(after.Relations, invalidated) {
				t.Fatalf("%s lost %v", key, r)
			}
		}
	}
}

func TestWrapRemovesNothingAndDatesEachChange(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		steps := streamtest.Replay(wrap(t, history(t)))
		for i, step := range steps[1:] {
			before := steps[i].State[step.Key]
			if before == nil {
				continue
			}
			checkKeeps(t, step.State, streamtest.State{step.Key: before})
			a, b := decode(t, before), decode(t, step.State[step.Key])
			if b.Modified.Any <= a.Modified.Any ||
				(b.Modified.Content > a.Modified.Content) != (!reflect.DeepEqual(a.Data, b.Data) || b.Added > a.Added) ||
				(b.Modified.Relations > a.Modified.Relations) == reflect.DeepEqual(a.Relations, b.Relations) ||
				(b.Modified.Cache > a.Modified.Cache) == reflect.DeepEqual(a.Cache, b.Cache) {
				t.Fatalf("the times do not tell what changed:\n%+v\n%+v", a, b)
			}
		}
	})
}

// replica draws entities, whose stream may begin later than the others'.
func replica(t *rapid.T) []*stream.Event {
	events, delay := history(t), rapid.SampledFrom([]stream.Time{0, 0, 5 * stream.Second}).Draw(t, "delay")
	events = slices.Delete(events, min(9, len(events)-1), len(events)-1) // for speed
	for _, e := range events {
		e.Time += delay
	}
	return wrap(t, events)
}

// checkCopiesFollowRelations fails if a valid relation's copy is hidden, or another one shows.
func checkCopiesFollowRelations(t *rapid.T, key string, e decoded) {
	valid := map[string]bool{}
	for _, r := range e.Relations {
		if !r.Invalidated && r.Direction != "backward" {
			valid[r.Kind+" "+r.Target] = true
		}
	}
	for kind, byTarget := range e.Cache {
		for target, c := range byTarget {
			if related := valid[kind+" "+target]; related && c.Last != nil || !related && c.Data != nil {
				t.Fatalf("%s has the copy %+v of %s %s, and related is %t", key, c, kind, target, related)
			}
		}
	}
}

func TestTheLawsOfMerge(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		a, b, c := replica(t), replica(t), replica(t)
		ab := merge(t, a, b)
		if ba := merge(t, repartition(t, b), a); streamtest.Text(t, ab) != streamtest.Text(t, ba) {
			t.Fatalf("not commutative:\n%s\n%s", streamtest.Text(t, ab), streamtest.Text(t, ba))
		}
		checkSame(t, merge(t, ab, c), merge(t, a, merge(t, b, c)))
		checkSame(t, merge(t, a, a), a)
		checkSame(t, merge(t, ab, a), ab)

		merged := final(ab)
		for key, v := range merged {
			checkCopiesFollowRelations(t, key, decode(t, v))
		}
		for _, state := range []streamtest.State{final(a), final(b)} {
			checkKeeps(t, merged, state)
			for key, v := range state {
				if decode(t, v).Modified.Content > decode(t, merged[key]).Modified.Content {
					t.Fatalf("%s kept older content", key)
				}
			}
		}
	})
}

// everyPath counts the walks of each length from key, by trying them all.
func everyPath(edges map[string]bool, state streamtest.State, key string, length, depth int, found map[string]map[int]int) {
	if found[key] == nil {
		found[key] = map[int]int{}
	}
	found[key][length]++
	for next := range state {
		if length < depth && (edges[key+" likes forward "+next] || edges[key+" pal both "+next]) {
			everyPath(edges, state, next, length+1, depth, found)
		}
	}
}

func TestWalkEqualsTryingEveryPath(t *testing.T) {
	streamtest.Check(t, func(t *rapid.T) {
		input, route := history(t), entity.Route{Start: "Player:mary", Depth: rapid.IntRange(1, 4).Draw(t, "depth")}
		entities := repartition(t, wrap(t, input))
		if final(entities)[route.Start] == nil {
			t.Skip("there is nothing to start from")
		}
		walk := func(out stream.Sink) (stream.Sink, error) { return entity.NewWalk(route, out, fault.Quiet) }
		last := streamtest.Run(t, entities, walk)
		route.History = true
		all := streamtest.Run(t, entities, walk)
		inputAt, allAt := timeline(input), timeline(all)
		for _, at := range times(input) {
			state, want, found := inputAt(at), streamtest.State{}, map[string]map[int]int{}
			if state[route.Start] != nil {
				everyPath(edges(state), state, route.Start, 0, route.Depth, found)
			}
			for key, counts := range found {
				if distance := slices.Min(slices.Collect(maps.Keys(counts))); distance > 0 {
					want[key] = map[string]any{"distance": distance, "paths": counts[distance], "data": state[key]}
				}
			}
			if got := allAt(at); streamtest.Encode(got) != streamtest.Encode(want) {
				t.Fatalf("got %s\nwant %s", streamtest.Encode(got), streamtest.Encode(want))
			}
		}
		if !reflect.DeepEqual(final(last), final(all)) {
			t.Fatalf("got %v\nwant %v", final(last), final(all))
		}
	})
}

// BenchmarkOneUpdate moves a user to another of ten cities, each of which has
// a backward relation to a tenth of all users.
func BenchmarkOneUpdate(b *testing.B) {
	for _, records := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("wrap/", records), func(b *testing.B) {
			relations, err := entity.ParseRelations([]string{"home=User.city"}, nil, []string{"home=name"})
			streamtest.Must(b, err)
			sink := entity.NewWrap(relations, stream.SinkFunc(func(*stream.Event) error { return nil }), fault.Quiet)
			write := func(op stream.Op, t int, key, name string, city int) {
				attr := stream.Attr{Name: name, Value: fmt.Appendf(nil, `"City:%d"`, city%10)}
				streamtest.Must(b, sink.Write(&stream.Event{Time: stream.Time(t), Op: op, Key: key, Set: []stream.Attr{attr}}))
			}
			for city := range 10 {
				write(stream.State, 0, fmt.Sprint("City:", city), "name", city)
			}
			n := 0
			for ; n < records; n++ {
				write(stream.State, 0, fmt.Sprint("User:", n*7919%records), "city", n)
			}
			streamtest.Must(b, sink.Write(&stream.Event{Op: stream.Tick}))
			for ; b.Loop(); n++ {
				write(stream.Update, n, fmt.Sprint("User:", n*7919%records), "city", n+n/records)
			}
		})
	}
}
