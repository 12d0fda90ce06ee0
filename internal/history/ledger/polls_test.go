package ledger_test

import (
	"reflect"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func polledAt(t *testing.T, seconds ...stream.Time) *ledger.Polls {
	l := newLogged(t)
	for _, at := range seconds {
		streamtest.Must(t, l.Poll(at*second))
	}
	return &l.Meta.Polls
}

func TestSilences(t *testing.T) {
	type times = []stream.Time
	for _, c := range []struct {
		name         string
		polls        times
		until, usual stream.Time
		silences     times // from and to, in pairs
	}{
		{"no polls", nil, 9000, 0, nil},
		{"too few to judge", times{0, 10, 20}, 9000, 0, nil},
		{"polls at one time count once", times{0, 10, 10, 20}, 9000, 0, nil},
		{"twenty times the usual", times{0, 10, 20, 30, 230}, 430, 10, nil},
		{"longer than that", times{0, 10, 20, 30, 231}, 231, 10, times{30, 231}},
		{"still going on", times{0, 10, 20, 30}, 231, 10, times{30, 231}},
		{"before the rhythm was known", times{0, 500, 510, 520, 530}, 530, 10, times{0, 500}},
		{"a minute is never one", times{0, 1, 2, 3, 63, 124}, 124, 1, times{63, 124}},
		{"one past and one going on", times{0, 10, 20, 30, 500}, 900, 10, times{30, 500, 500, 900}},
	} {
		polls := polledAt(t, c.polls...)
		var got times
		for _, silence := range polls.Until(c.until * second) {
			got = append(got, silence.From/second, silence.To/second)
		}
		if !reflect.DeepEqual(got, c.silences) || polls.Usual() != c.usual*second {
			t.Errorf("%s: got the silences %v, and usually %d µs", c.name, got, polls.Usual())
		}
	}
}

func TestTheUsualTimeFollowsANewRhythm(t *testing.T) {
	var seconds []stream.Time
	for n := range stream.Time(50) {
		seconds = append(seconds, 10*min(n, 40)+100*max(n-40, 0))
	}
	polls := polledAt(t, seconds...)
	if last, _ := polls.Last(); polls.Usual() != 100*second || polls.Count != 50 || last != 1300*second {
		t.Errorf("got %+v", polls)
	}
}

func TestTheLongestSilencesAreKept(t *testing.T) {
	seconds, at := []stream.Time{0}, stream.Time(0)
	for n := range stream.Time(205) {
		at += 3 + 1000 + n
		seconds = append(seconds, at-1002-n, at-1001-n, at-1000-n, at)
	}
	kept := polledAt(t, seconds...).Silences
	if len(kept) != 200 || kept[0].To-kept[0].From != 1005*second || kept[199].To != at*second {
		t.Errorf("kept %d, from %+v", len(kept), kept[0])
	}
}

func TestABackfillIsNotCurrent(t *testing.T) {
	now := clock.Now() / second
	if polledAt(t, now-7200).Current || !polledAt(t, now-7200, now).Current {
		t.Error("only a poll from the last hour is current")
	}
}
