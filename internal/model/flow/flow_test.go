package flow_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

var (
	names  = []string{"a", "b", "a.x", "a.y", `["a.x"]`, "c[1]", "c[2]", "c", ""}
	texts  = []string{`1`, `1.50`, `-2`, `"one"`, `"a longer text"`, `null`, `true`, `{"x":1}`, `{"a":{"x":2},"b":3}`, `[4,5]`}
	wanted = []string{"a", "b", "a.x", "c[2]", "@id"}
)

// drawLines returns a create, and then updates of that record at rising times.
func drawLines(t *rapid.T) (lines []*stream.Event) {
	some := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 4, rapid.ID).Draw(t, "names")
	for i := range rapid.IntRange(2, 12).Draw(t, "lines") {
		line := &stream.Event{Time: stream.Time(i), Op: stream.Update, Key: "c:1"}
		if i == 0 {
			line.Op = stream.Create
		}
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(some), 1, 2, rapid.ID).Draw(t, "set") {
			line.Set = append(line.Set, stream.Attr{Name: name, Value: []byte(rapid.SampledFrom(texts).Draw(t, "value"))})
		}
		if i > 0 && rapid.IntRange(0, 5).Draw(t, "unsets") == 0 {
			line.Unset = some[:1]
		}
		lines = append(lines, line)
	}
	return lines
}

// asRuns joins all the updates that a source may join.
func asRuns(lines []*stream.Event) (events []*flow.Event) {
	for i, line := range lines {
		if i < 2 || line.Unset != nil || lines[i-1].Unset != nil {
			events = append(events, &flow.Event{Time: line.Time, Op: line.Op, Key: line.Key, Unset: line.Unset})
		}
		e := events[len(events)-1]
		for _, attr := range line.Set {
			at := slices.IndexFunc(e.Set, func(f flow.Field) bool { return f.Name == attr.Name })
			if at < 0 {
				at, e.Set = len(e.Set), append(e.Set, flow.Field{Name: attr.Name})
			}
			e.Set[at].Points = append(e.Set[at].Points, flow.Point{Time: line.Time, Value: value.Of(attr.Value)})
		}
	}
	return events
}

func TestTableReadsRunsAsSelectorsReadLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := drawLines(t)
		selectors, _ := record.ParseSelectors(wanted)
		table := flow.NewTable(selectors, rapid.Bool().Draw(t, "keepsRest"))
		points := make([][]flow.Point, len(selectors))
		for _, e := range asRuns(lines) {
			if _, err := table.Take(e); err != nil {
				t.Fatal(err)
			}
			for i := range selectors {
				for _, p := range table.Points(i) {
					points[i] = append(points[i], flow.Point{Time: p.Time, Value: p.Value.Clone()})
				}
			}
		}
		plain := record.Record{Key: "c:1"}
		for _, line := range lines {
			plain.Apply(line)
			for i, selector := range selectors {
				for len(points[i]) > 1 && points[i][1].Time <= line.Time {
					points[i] = points[i][1:]
				}
				if want, _ := selector.Read(&plain); !bytes.Equal(points[i][0].Value.JSON(), want) {
					t.Fatalf("%s at %d is %v, want %s", selector.Text, line.Time, points[i][0].Value, want)
				}
			}
		}
	})
}

func TestALongRecordKeepsItsAttributesThroughRemovals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	selectors, _ := record.ParseSelectors([]string{"f1", "f2"})
	table, plain := flow.NewTable(selectors, true), record.Record{}
	var typer flow.Typer
	for i := range 2000 {
		name := func() string { return fmt.Sprint("f", random.IntN(200)) }
		line := &stream.Event{Op: stream.Update, Key: "c:1", Set: []stream.Attr{{Name: name(), Value: fmt.Appendf(nil, `"%d"`, i)}}, Unset: []string{name()}}
		if i == 0 {
			line.Op, line.Unset = stream.Create, nil
		}
		plain.Apply(line)
		r, err := table.Take(typer.Type(line))
		if err != nil || fmt.Sprint(r.Spelled(&flow.Scratch{}).Attrs()) != fmt.Sprint(plain.Attrs()) || !bytes.Equal(table.Value(r, 1).JSON(), plain.Attr("f2")) {
			t.Fatalf("after %d lines: got %v and %v, want %s", i, r.Attrs(), err, plain.Attrs())
		}
	}
}

func TestMirrorLeavesItsReaderWithTheRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		read, plain := record.Table{}, record.Record{}
		mirror := flow.NewMirror(flow.ToStream(stream.SinkFunc(func(e *stream.Event) error { read.Apply(e); return nil })))
		var written flow.Written
		for _, line := range drawLines(t) {
			plain.Apply(line)
			if err := mirror.Put(&written, line.Time, line.Key, flow.AppendTyped(nil, plain.Attrs())); err != nil {
				t.Fatal(err)
			}
			if set, unset := read[line.Key].Diff(plain.Attrs(), nil); len(set)+len(unset) > 0 {
				t.Fatalf("the reader lacks %s, and has %v too many", set, unset)
			}
		}
	})
}

func TestAdaptersDropDeadKeysAndReuseNumbers(t *testing.T) {
	var got []string
	sink := flow.FromStream(flow.SinkFunc(func(e *flow.Event) error {
		got = append(got, fmt.Sprint(e.Op, " ", e.Key, " ", e.ID))
		return nil
	}))
	for _, line := range []stream.Event{
		{Op: stream.Update, Key: "c:a"}, {Op: stream.Create, Key: "c:a"}, {Op: stream.Create, Key: "c:b"},
		{Op: stream.Delete, Key: "c:a"}, {Op: stream.Delete, Key: "c:a"}, {Op: stream.Create, Key: "c:c"}, {Op: stream.Create, Key: "c:b"},
	} {
		if err := sink.Write(&line); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"create c:a 0", "create c:b 1", "delete c:a 0", "create c:c 0", "create c:b 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATapePlaysWhatItTook(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		show := func(e *flow.Event) string { return fmt.Sprint(e.Time, e.Op, e.ID, e.Key, e.Set, e.Unset, e.Extra) }
		events := append(asRuns(drawLines(t)), flow.Keyless(stream.NewBegin(-5, "Europe/Oslo", true)), &flow.Event{Op: stream.Create, Key: "c:2"})
		var tape flow.Tape
		defer tape.Close()
		var got, want []string
		for range rapid.SampledFrom([]int{1, 1, 1, 1, 1, 1, 1, 600}).Draw(t, "rounds") {
			for _, e := range events {
				want = append(want, show(e))
				if err := tape.Take(e); err != nil {
					t.Fatal(err)
				}
			}
		}
		err := tape.Play().Copy(flow.SinkFunc(func(e *flow.Event) error { got = append(got, show(e)); return nil }))
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %.500q, %v; want %.500q", got, err, want)
		}
	})
}

func TestKeysAgreeWithAMap(t *testing.T) {
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]flow.ID{}
	var keys flow.Keys
	for range 50_000 {
		key, op := fmt.Sprint("c:", random.IntN(2000)), []stream.Op{stream.Create, stream.Update, stream.Delete}[random.IntN(3)]
		known, live := want[key]
		id, ok := keys.Number(op, []byte(key))
		if ok != (live || op == stream.Create) || live && id != known || ok && keys.Key(id) != key {
			t.Fatalf("%v of %s gives %d, %v; it had %d, %v", op, key, id, ok, known, live)
		}
		if ok && op == stream.Delete {
			keys.Remove(id)
			delete(want, key)
		} else if ok {
			want[key] = id
		}
	}
}

func TestSortByKeyAgreesWithComparing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 10, 100, 5000} {
		keys := make([]string, count)
		for i := range keys {
			keys[i] = "a long class:" + strings.Repeat("\x00", random.IntN(3))
			for range random.IntN(4) {
				keys[i] += []string{"a", "\xff", "0123456789", "\x00"}[random.IntN(4)]
			}
		}
		want := slices.Sorted(slices.Values(keys))
		flow.SortByKey(keys, func(key string) string { return key })
		if !slices.Equal(keys, want) {
			t.Errorf("%d keys are out of order", count)
		}
	}
}

func TestAShelfGivesBackWhatItTookOutOfUpdates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		selectors, _ := record.ParseSelectors([]string{rapid.SampledFrom(wanted).Draw(t, "selector")})
		shelf := flow.NewShelf(selectors)
		var kept flow.Record
		var plain record.Record
		sink := shelf.Before(flow.SinkFunc(func(e *flow.Event) error {
			kept.Apply(e)
			return nil
		}))
		for _, line := range slices.Concat(drawLines(t), drawLines(t)) {
			plain.Apply(line)
			if err := sink.Write(line); err != nil {
				t.Fatal(err)
			}
			if rapid.IntRange(0, 2).Draw(t, "looks") > 0 {
				continue
			}
			kept.Apply(shelf.Take(0))
			if got := kept.Spelled(&flow.Scratch{}).Attrs(); fmt.Sprint(got) != fmt.Sprint(plain.Attrs()) {
				t.Fatalf("got %s, want %s", got, plain.Attrs())
			}
		}
	})
}

func TestNarrowKeepsWhatIsReadAndEachInstant(t *testing.T) {
	const lines = `{"t":1,"op":"begin","v":1}
{"t":1,"op":"create","key":"c:1","set":{"a":1,"b":1}}
{"t":2,"op":"update","key":"c:1","set":{"b":2}}
{"t":2,"op":"update","key":"c:1","set":{"b":3}}
{"t":2,"op":"update","key":"c:1","set":{"b":4,"a.x":2}}
{"t":2,"op":"update","key":"c:1","unset":["a"]}
{"t":3,"op":"end"}
`
	const want = `{"t":1,"op":"begin","v":1}
{"t":1,"op":"create","key":"c:1","set":{"a":1,"b":1}}
{"t":2,"op":"update","key":"c:1"}
{"t":2,"op":"update","key":"c:1","set":{"a.x":2}}
{"t":2,"op":"update","key":"c:1","unset":["a"]}
{"t":3,"op":"end"}
`
	selectors, _ := record.ParseSelectors([]string{"a"})
	var got strings.Builder
	err := stream.Copy(flow.Narrow(stream.NewWriter(&got), selectors), stream.NewReader(strings.NewReader(lines)))
	if err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, &got)
	}
}
