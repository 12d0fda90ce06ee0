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

func wrapWithState(t *rapid.T, dir string, events []*stream.Event) []*stream.Event {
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
