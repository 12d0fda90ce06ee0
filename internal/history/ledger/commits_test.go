package ledger_test

import (
	"slices"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func TestTheQuietLimitFollowsThePaceOfCommits(t *testing.T) {
	busy := slices.Repeat([]stream.Time{5 * clock.Minute}, 5000)
	for name, c := range map[string]struct {
		pauses []stream.Time
		days   stream.Time
	}{
		"too few to tell":    {[]stream.Time{clock.Hour}, 30},
		"few, and far apart": {[]stream.Time{365 * clock.Day}, 365},
		"busy":               {busy, 1},
		"weekly":             {slices.Repeat([]stream.Time{7 * clock.Day}, 5), 140},
		"in bursts":          {slices.Concat(busy, []stream.Time{3 * clock.Day}, busy), 6},
		"one long outage":    {slices.Concat(busy, []stream.Time{120 * clock.Day}), 30},
	} {
		class, err := ledger.NewClass("a", &ledger.Meta{}, stream.SinkFunc(func(*stream.Event) error { return nil }))
		streamtest.Must(t, err)
		streamtest.Must(t, class.Commit(clock.Day))
		for _, pause := range c.pauses {
			streamtest.Must(t, class.Commit(class.Meta.Clock+pause))
		}
		if got := class.Meta.QuietLimit(); got != c.days*clock.Day {
			t.Errorf("%s: got %s, want %d days", name, clock.Describe(got), c.days)
		}
	}
}
