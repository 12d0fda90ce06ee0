package ledger_test

import (
	"slices"
	"testing"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

func discarding(t *testing.T) *ledger.Class {
	t.Helper()
	c, err := ledger.NewClass("a", &ledger.Meta{}, stream.SinkFunc(func(*stream.Event) error { return nil }))
	streamtest.Must(t, err)
	return c
}

func TestNoEditPassesForASnapshot(t *testing.T) {
	c := discarding(t)
	for n := range stream.Time(200) {
		streamtest.Must(t, c.Poll(2*n))
		streamtest.Must(t, c.Tick(2*n+1))
	}
	usable := 0
	for n := range stream.Time(200) {
		if c.Meta.MayBeSnapshot(2*n + 1) {
			t.Errorf("edit %d passes", n)
		}
		if c.Meta.MayBeSnapshot(2 * n) {
			usable++
		}
	}
	if usable != 64 || len(c.Meta.Partial) != 64 {
		t.Errorf("%d polls are usable, around %d periods", usable, len(c.Meta.Partial))
	}
}

func TestALatePollDividesAPauseOfAPrunedClass(t *testing.T) {
	const m = clock.Minute
	c := discarding(t)
	for _, n := range []stream.Time{0, 1, 2, 3, 4, 100} {
		streamtest.Must(t, c.Poll(n*m))
	}
	c.Meta.AddLatePolls([]stream.Time{4 * m, 100 * m}, []stream.Time{5 * m, 50 * m})
	want := []ledger.Pause{{From: 5 * m, Stale: 10 * m, To: 50 * m, Usual: m}, {From: 50 * m, Stale: 55 * m, To: 100 * m, Usual: m}}
	if got, ok := c.Meta.KnownPauses(0, 0); !ok || !slices.Equal(got[:2], want) || c.Meta.Polls.Count != 8 {
		t.Errorf("got %+v", got)
	}
}
