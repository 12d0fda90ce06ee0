package ledger_test

import (
	"reflect"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func polledAt(t *testing.T, seconds ...stream.Time) *ledger.Meta {
	l := newLogged(t)
	for _, at := range seconds {
		streamtest.Must(t, l.Poll(at*second))
	}
	return l.Meta
}

func TestWhenAClassIsUnobserved(t *testing.T) {
	type times = []stream.Time
	const ever = stream.MaxTime / second
	for _, c := range []struct {
		name       string
		polls      times
		limit      stream.Time
		unobserved times // from and to, in pairs
	}{
		{"no polls", nil, 0, nil},
		{"too few to judge", times{0, 100, 200}, 0, nil},
		{"polls at one time count once", times{0, 100, 100, 200}, 0, nil},
		{"five usual intervals", times{0, 100, 200, 300, 800}, 0, times{1300, ever}},
		{"longer than that", times{0, 100, 200, 300, 801}, 0, times{800, 801, 1301, ever}},
		{"a minute at least", times{0, 1, 2, 3, 63}, 0, times{123, ever}},
		{"the second longest is usual", times{0, 100, 400, 1400, 1500}, 0, times{3000, ever}},
		{"a new rhythm", times{0, 20, 40, 60, 1060, 2060, 3060}, 0, times{160, 1060, 1160, 2060, 8060, ever}},
		{"a limit needs no rhythm", times{0, 100, 130}, 50, times{50, 100, 180, ever}},
	} {
		pauses, ok := polledAt(t, c.polls...).KnownPauses(c.limit*second, 0)
		var got times
		for _, p := range pauses {
			got = append(got, p.Stale/second, p.To/second)
		}
		if !ok || !reflect.DeepEqual(got, c.unobserved) {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestABackfillIsNotCurrent(t *testing.T) {
	now := clock.Now() / second
	if polledAt(t, now-7200).Polls.Current || !polledAt(t, now-7200, now).Polls.Current {
		t.Error("only a poll from the last hour is current")
	}
}
