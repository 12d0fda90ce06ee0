package tau_test

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/load"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/pi"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// paths are those that drawn conditions read.
var paths = []string{"a", "b", "c", "a[1]", "b.a"}

// store appends a history to a database whose classes have rules of their own.
func store(t *rapid.T, dir string, history []*stream.Event) {
	w := db.NewWriter(dir, db.Options{Create: true, Disk: dbtest.QuickDisk{}, SealAfter: 200})
	streamtest.Must(t, w.Update(func(tx *db.Tx) error {
		class, err := tx.Class("Game")
		streamtest.Must(t, err)
		streamtest.Must(t, class.SetRules(streamtest.Start, streamtest.Rules(t), nil))
		streamtest.Must(t, class.Tick(streamtest.Start))
		return nil
	}))
	in := stream.NewReader(strings.NewReader(streamtest.Text(t, history)))
	begin, _ := in.Next()
	streamtest.Must(t, load.Append(w, begin, in, load.Options{}))
}

func tauOutput(t *rapid.T, q tau.Query) []*stream.Event {
	var text strings.Builder
	q.Zone, q.Now = time.UTC, stream.MaxTime
	streamtest.Must(t, tau.Run(context.Background(), q, stream.NewWriter(&text), fault.Quiet))
	return streamtest.Parse(t, text.String())
}

func deltas(events []*stream.Event) (only []*stream.Event) {
	for _, e := range events {
		if e.Op.HasKey() && e.Op != stream.State {
			only = append(only, e)
		}
	}
	return only
}

func TestWindowsOfAnyHistory(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		history, dir := streamtest.History(rt, streamtest.Rules(rt)), t.TempDir()
		store(rt, dir, history)
		whole := tauOutput(rt, tau.Query{Dir: dir})
		for _, e := range history {
			want := streamtest.StateAt(history, e.Time)
			if got := streamtest.StateAt(tauOutput(rt, tau.Query{Dir: dir, At: &e.Time}), e.Time); !reflect.DeepEqual(got, want) ||
				!reflect.DeepEqual(streamtest.StateAt(whole, e.Time), want) {
				rt.Fatalf("at %v: got %v, want %v", e.Time, got, want)
			}
		}
		cut := rapid.SampledFrom(history).Draw(rt, "cut").Time + rapid.SampledFrom([]stream.Time{0, 1}).Draw(rt, "past it")
		early, late := tauOutput(rt, tau.Query{Dir: dir, From: new(streamtest.Start), To: &cut}), tauOutput(rt, tau.Query{Dir: dir, From: &cut})
		if got, want := streamtest.Text(rt, append(deltas(early), deltas(late)...)), streamtest.Text(rt, deltas(whole)); got != want {
			rt.Fatalf("the windows that meet at %v hold\n%s\nand the whole\n%s", cut, got, want)
		}
		if got, want := streamtest.StateAt(late, cut), streamtest.StateAt(history, cut); !reflect.DeepEqual(got, want) || early[len(early)-1].Time != cut {
			rt.Fatalf("the window from %v starts with %v, not %v", cut, got, want)
		}
	})
}

func TestFiltersGiveWhatSigmaAndPiWould(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		store(rt, dir, streamtest.History(rt, streamtest.Rules(rt)))
		where := streamtest.Condition(rt, paths).Text
		filter, conditions := tau.Filter{Where: []string{where}, Attrs: []string{"b", "a[1]"}}, []string{where}
		if rapid.Bool().Draw(rt, "by key") {
			filter.Keys, conditions = []string{"Game:1", "Player:mary"}, append(conditions, `@key in ["Game:1","Player:mary"]`)
		} else {
			filter.Classes, conditions = []string{"Player"}, append(conditions, "@class=Player")
		}
		want := streamtest.Run(rt, tauOutput(rt, tau.Query{Dir: dir}), func(out stream.Sink) (stream.Sink, error) {
			projection, _ := pi.Definition.New(operator.Call{Args: filter.Attrs}, operator.Env{Out: out, Warn: fault.Quiet})
			return sigma.Definition.New(operator.Call{Args: conditions}, operator.Env{Out: projection, Warn: fault.Quiet})
		})
		text := func(events []*stream.Event) string { // the begin line and the marks tell of all the classes that were read
			return streamtest.Text(rt, slices.DeleteFunc(events[1:], func(e *stream.Event) bool { return e.Extra != nil }))
		}
		if got, want := text(tauOutput(rt, tau.Query{Dir: dir, Filter: filter})), text(want); got != want {
			rt.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}
