package tau_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

var (
	classes = []string{"A", "B", "C"}
	keys    = []string{"A:1", "A:2", "B:1", "B:2", "C:1"}
)

// A change gives a record a value, or deletes it if that is nil. Without a key it is a tick.
type change struct {
	time       stream.Time
	class, key string
	value      map[string]any
}

// A recorder commits random changes to classes that each have their own clock.
type recorder struct {
	*rapid.T
	writer *db.Writer
	clocks map[string]stream.Time
	// notBefore moves every clock on.
	notBefore stream.Time
}

func (r *recorder) commit() (changes []change) {
	streamtest.Must(r, r.writer.Update(func(tx *db.Tx) error {
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(classes), 1, 2, rapid.ID).Draw(r.T, "classes") {
			class, err := tx.Class(name)
			streamtest.Must(r, err)
			r.clocks[name] = max(r.clocks[name], r.notBefore)
			if !class.Meta.Started {
				streamtest.Must(r, class.SetRules(r.clocks[name], streamtest.Rules(r.T), nil))
			}
			own := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !strings.HasPrefix(key, name) })
			for range rapid.IntRange(0, 4).Draw(r.T, "changes") {
				r.clocks[name] += rapid.SampledFrom([]stream.Time{0, 0, 250_000, 1e6, 60e6}).Draw(r.T, "pause")
				c := change{time: r.clocks[name], class: name, key: rapid.SampledFrom(own).Draw(r.T, "key")}
				if class.Has(c.key) && rapid.IntRange(0, 3).Draw(r.T, "action") == 3 {
					streamtest.Must(r, class.Delete(c.time, c.key))
				} else {
					c.value = streamtest.Object(r.T, 3)
					streamtest.Must(r, class.Put(c.time, c.key, []byte(streamtest.Encode(c.value))))
				}
				changes = append(changes, c)
			}
			streamtest.Must(r, class.Tick(r.clocks[name]))
			changes = append(changes, change{time: r.clocks[name], class: name})
		}
		return nil
	}))
	return changes
}

// A naiveFilter judges whole decoded records.
type naiveFilter struct {
	tau.Filter
	holds func(key string, record any) bool
}

func drawFilter(t *rapid.T) (f naiveFilter) {
	given := func(flag string, oneIn int) bool { return rapid.IntRange(1, oneIn).Draw(t, flag) == 1 }
	if given("--where", 2) {
		condition := streamtest.Condition(t, paths)
		f.Where, f.holds = []string{condition.Text}, condition.Holds
	}
	if given("--attrs", 4) {
		f.Attrs = rapid.SliceOfNDistinct(rapid.SampledFrom(paths), 1, 3, rapid.ID).Draw(t, "attrs")
	}
	if !given("all keys", 2) && given("--key", 3) {
		f.Keys = rapid.SliceOfN(rapid.SampledFrom(keys), 1, 4).Draw(t, "keys")
	}
	if !given("all classes", 2) && given("--class", 3) {
		f.Classes = rapid.SliceOfN(rapid.SampledFrom(classes), 1, 3).Draw(t, "classes")
	}
	var err error
	f.Shard, err = shard.Parse(rapid.SampledFrom([]string{"", "", "", "1/2", "2/2"}).Draw(t, "--shard"))
	streamtest.Must(t, err)
	return f
}

func (f naiveFilter) follows(class string) bool {
	return (f.Classes == nil || slices.Contains(f.Classes, class)) &&
		(f.Keys == nil || slices.ContainsFunc(f.Keys, func(key string) bool { return strings.HasPrefix(key, class) }))
}

// shows returns what the stream has of a changed record, or nil.
func (f naiveFilter) shows(c change) any {
	if c.value == nil || !f.follows(c.class) || f.Keys != nil && !slices.Contains(f.Keys, c.key) || !f.Shard.Has(c.key) ||
		f.holds != nil && !f.holds(c.key, c.value) {
		return nil
	}
	if f.Attrs == nil {
		return c.value
	}
	var shown any = map[string]any{}
	for _, attr := range f.Attrs {
		path, _ := stream.ParsePath(attr)
		if part, ok := streamtest.Get(c.value, path); ok {
			shown = streamtest.Set(shown, path, part)
		}
	}
	return shown
}

// lives holds each value that each key has had, with its time. A deleted record is null.
type lives map[string][]struct{ time, value string }

func (l lives) add(t stream.Time, key string, value any) {
	text, before := streamtest.Encode(value), "null"
	if n := len(l[key]); n > 0 {
		before = l[key][n-1].value
	}
	if text != before {
		l[key] = append(l[key], struct{ time, value string }{t.String(), text})
	}
}

// opening returns what the stream has of the changes stored before tau starts, and the time that it then has reached.
func (f naiveFilter) opening(stored []change, from *stream.Time) (want lives, clock stream.Time) {
	clock = streamtest.Start
	for _, c := range stored {
		if f.follows(c.class) {
			clock = max(clock, c.time)
		}
	}
	begin, firstDelta := clock, clock+1
	if from != nil {
		begin, firstDelta = *from, *from
	}
	want, checkpoint := lives{}, map[string]any{}
	for _, c := range stored {
		if c.time < firstDelta {
			checkpoint[c.key] = f.shows(c)
		}
	}
	for key, value := range checkpoint {
		want.add(begin, key, value)
	}
	for _, c := range stored {
		if c.time >= firstDelta {
			want.add(c.time, c.key, f.shows(c))
		}
	}
	return want, max(clock, begin)
}

// drawFrom gives no FROM, or one at or near a stored change, which may be before the first or after the last.
func drawFrom(t *rapid.T, stored []change) *stream.Time {
	if !rapid.Bool().Draw(t, "has FROM") {
		return nil
	}
	from := rapid.SampledFrom(stored).Draw(t, "near").time + rapid.SampledFrom([]stream.Time{0, 0, -1, 1, 90e6}).Draw(t, "offset")
	return &from
}

func TestFollowingAnyCommitsGivesWhatTheModelDoes(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		dir, filter := t.TempDir(), drawFilter(rt)
		r := &recorder{rt, db.NewWriter(dir, db.Options{Create: true, Disk: dbtest.QuickDisk{}, SealAfter: 200}), map[string]stream.Time{}, streamtest.Start}
		stored := r.commit()
		if rapid.Bool().Draw(rt, "a second commit") {
			stored = append(stored, r.commit()...)
		}
		from := drawFrom(rt, stored)
		if from == nil && !slices.ContainsFunc(stored, func(c change) bool { return filter.follows(c.class) }) {
			from = new(streamtest.Start) // where it would wait for a class
		}
		want, clock := filter.opening(stored, from)

		var text strings.Builder
		var late []string // the classes that have a commit which the stream has passed
		looks := rapid.IntRange(1, 6).Draw(rt, "looks")
		commitSome := func() (last bool) {
			lines := slices.Collect(strings.Lines(text.String()))
			if tick := fmt.Sprintf(`{"t":%s,"op":"tick"`, clock.AppendSeconds(nil)); !strings.HasPrefix(lines[len(lines)-1], tick) {
				rt.Fatalf("while it waits, the output is\n%swhich does not end in %s", &text, tick)
			}
			reached := clock
			if rapid.IntRange(0, 5).Draw(rt, "in step") > 0 {
				r.notBefore = reached
			}
			for range rapid.SampledFrom([]int{1, 1, 2, 3, 0}).Draw(rt, "commits") {
				for _, c := range r.commit() {
					if !filter.follows(c.class) {
						continue
					}
					want.add(c.time, c.key, filter.shows(c))
					clock = max(clock, c.time)
					if c.time < reached {
						late = append(late, c.class)
					}
				}
			}
			looks--
			return looks == 0
		}
		query := tau.Query{Dir: dir, From: from, Follow: true, Filter: filter.Filter, Zone: time.UTC, Now: stream.MaxTime}
		err := tau.RunPaced(commitSome, query, stream.NewWriter(&text), fault.Quiet)
		if late != nil {
			if !slices.ContainsFunc(late, func(class string) bool {
				return strings.Contains(fmt.Sprint(err), "class "+class+" has a commit dated")
			}) {
				rt.Fatalf("got %v, though %v had a late commit:\n%s", err, late, &text)
			}
			return
		}
		streamtest.Must(rt, err)

		got, followed := lives{}, streamtest.Parse(rt, text.String())
		for _, step := range streamtest.Replay(followed) {
			got.add(step.Time, step.Key, step.State[step.Key])
		}
		if !reflect.DeepEqual(got, want) || followed[len(followed)-1].Time != clock {
			rt.Fatalf("with %+v the stream is\n%sgot  %v\nwant %v, and the end at %v", filter.Filter, &text, got, want, clock)
		}
	})
}
