package entity_test

import (
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/base/statefile"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/noam/entity"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func wrapWithState(t streamtest.T, dir string, events []*stream.Event) []*stream.Event {
	file, err := statefile.Open(dir, "wrap")
	streamtest.Must(t, err)
	defer func() { streamtest.Must(t, file.Close()) }()
	return streamtest.Run(t, events, func(out stream.Sink) (stream.Sink, error) {
		operator := entity.NewWrap(likesAndPals(t), out, fault.Quiet)
		return operator, operator.Remember(file)
	})
}

// cutAt returns a history up to a time, and the rest of it after a checkpoint of that time.
func cutAt(events []*stream.Event, at stream.Time) (before, after []*stream.Event) {
	live, n := record.Table{}, 0
	for ; events[n].Time <= at && events[n].Op != stream.End; n++ {
		live.Apply(events[n])
	}
	after = []*stream.Event{stream.NewBegin(at, "", false)}
	for key, r := range live {
		after = append(after, &stream.Event{Time: at, Op: stream.State, Key: key, Set: r.Attrs()})
	}
	return append(slices.Clone(events[:n]), &stream.Event{Time: at, Op: stream.End}), append(after, events[n:]...)
}

func TestARestartWithAStateChangesNoEntity(t *testing.T) {
	root := t.TempDir()
	streamtest.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		streamtest.Must(t, err)
		events := history(t)
		before, after := cutAt(events, rapid.SampledFrom(times(events)).Draw(t, "restart"))
		if rapid.Bool().Draw(t, "replay") {
			after = events
		}
		wrapWithState(t, dir, before)
		got, want := streamtest.Encode(final(wrapWithState(t, dir, after))), streamtest.Encode(final(wrap(t, events)))
		if got != want {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	})
}

// tau --follow FROM marks unobserved time before it has reached the present.
const replayWithAMark = `{"t":0,"op":"begin","v":1,"live":true}
{"t":0,"op":"tick","unobserved":["*","User"]}
{"t":1,"op":"create","key":"User:1","set":{"name":"Ann"}}
{"t":1,"op":"tick"}
{"t":1,"op":"end"}
`

func TestAMarkIsNotTheEndOfAReplay(t *testing.T) {
	dir, events := t.TempDir(), streamtest.Parse(t, replayWithAMark)
	first := wrapWithState(t, dir, events)
	if got, want := streamtest.Encode(final(wrapWithState(t, dir, events))), streamtest.Encode(final(first)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if slices.ContainsFunc(merge(t, first), func(e *stream.Event) bool { return e.Op == stream.Tick && e.Time == 0 }) {
		t.Error("merge has made a tick of the mark")
	}
}
