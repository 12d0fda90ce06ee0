package db_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/testkit/dbtest"
	"github.com/deltapipe/deltapipe/internal/testkit/streamtest"
	"github.com/deltapipe/deltapipe/stream"
)

// naivePauses is the rule as the manual has it.
func naivePauses(polls []stream.Time, limit stream.Time) (pauses []ledger.Pause) {
	for i, poll := range polls {
		var intervals []stream.Time
		for n := max(1, i-14); n <= i; n++ {
			intervals = append(intervals, polls[n]-polls[n-1])
		}
		slices.Sort(intervals)
		p, holds := ledger.Pause{From: poll, To: append(slices.Clone(polls), stream.MaxTime)[i+1]}, limit
		if i >= 3 {
			p.Usual = intervals[len(intervals)-2]
		}
		if limit == 0 && i >= 3 {
			holds = max(5*p.Usual, clock.Minute)
		}
		p.Stale = poll + holds
		if holds > 0 && p.Stale < p.To {
			pauses = append(pauses, p)
		}
	}
	return pauses
}

func TestPausesAreTheSameFromTheManifestAndFromTheLog(t *testing.T) {
	streamtest.Check(t, func(rt *rapid.T) {
		dir, now := t.TempDir(), streamtest.Start
		var polls []stream.Time
		streamtest.Must(rt, db.NewWriter(dir, db.Options{Create: true, Disk: dbtest.QuickDisk{}, SealAfter: 1000}).Update(func(tx *db.Tx) error {
			class, err := tx.Class("c")
			streamtest.Must(rt, err)
			for i, seconds := range rapid.SliceOfN(rapid.SampledFrom([]stream.Time{20, 20, 20, 20, 20, 20, 21, 5, 90, 4000}), 1, 60).Draw(rt, "intervals") {
				now += seconds * stream.Second
				streamtest.Must(rt, class.Put(now, "c:1", append(now.AppendSeconds([]byte(`{"n":`)), '}')))
				if i%7 == 6 { // an edit
					class.MarkPartial(now)
					streamtest.Must(rt, class.Tick(now))
				} else {
					polls = append(polls, now)
					streamtest.Must(rt, class.Poll(now))
				}
			}
			return nil
		}))
		view, err := db.Read(dir)
		streamtest.Must(rt, err)
		from := rapid.SampledFrom(polls).Draw(rt, "from") + rapid.SampledFrom([]stream.Time{0, 1, -1}).Draw(rt, "offset")
		through := from + rapid.SampledFrom([]stream.Time{0, clock.Hour, clock.Day}).Draw(rt, "length")
		for _, limit := range []stream.Time{0, 0, clock.Minute} {
			got, err := view.Pauses("c", limit, from, through)
			streamtest.Must(rt, err)
			want := slices.DeleteFunc(naivePauses(polls, limit), func(p ledger.Pause) bool { return p.Over() <= from || p.From > through })
			if !slices.Equal(got, want) {
				rt.Fatalf("with %d polls judged and the limit %d, got %v, want %v", view.Class("c").Polls.Judged, limit, got, want)
			}
			view.Class("c").Polls.Judged = 0 // as an earlier release left it
		}
	})
}
