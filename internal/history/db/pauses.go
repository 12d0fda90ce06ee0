package db

import (
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// Pauses returns the pauses in a class's polls that reach into the time from one moment through another.
// limit is as ledger.ParseStale gives it, and 0 takes the class's own.
func (v *View) Pauses(class string, limit, from, through stream.Time) ([]ledger.Pause, error) {
	info := v.Class(class)
	limit = cmp.Or(limit, info.Settings.Stale())
	pauses, ok := info.KnownPauses(limit, from)
	if !ok {
		ticks, err := v.ticksAround(class, from, through, func(t stream.Time) bool { return info.IsPoll(t, limit) })
		if err != nil {
			return nil, err
		}
		pauses = info.PausesAmong(ticks, limit)
	}
	return slices.DeleteFunc(pauses, func(p ledger.Pause) bool { return p.Over() <= from || p.From > through }), nil
}

// Settled returns t, or an earlier time if a poll of one of the classes is due, and may yet be stored with a date before t.
// So pollers that cron starts together may finish in any order.
func (v *View) Settled(classes []string, t, now stream.Time) stream.Time {
	for _, class := range classes {
		if info := v.Class(class); info.Polls.Current {
			t = min(t, max(info.Clock, info.Polls.UnderWay(now)-1))
		}
	}
	return t
}

// Ticks returns the distinct times at which a class's commits ended, from one time through another.
func (v *View) Ticks(class string, from, through stream.Time) ([]stream.Time, error) {
	ticks, err := v.ticks(class, v.Class(class).SegmentBefore(from), func(t stream.Time) bool { return t >= through })
	return slices.DeleteFunc(ticks, func(t stream.Time) bool { return t < from || t > through }), err
}

// ticksAround returns a class's ticks, from enough polls before a time to tell their rhythm up to the first poll after another.
func (v *View) ticksAround(class string, from, through stream.Time, isPoll func(stream.Time) bool) ([]stream.Time, error) {
	const enough = 2 * ledger.RecentPolls // also for a pause that has only just ended
	info := v.Class(class)
	number := info.SegmentBefore(from)
	ticks, err := v.ticks(class, number, func(t stream.Time) bool { return t > through && isPoll(t) })
	for err == nil && number > info.Oldest {
		polls := 0
		for i := 0; i < len(ticks) && ticks[i] <= from && polls < enough; i++ {
			if isPoll(ticks[i]) {
				polls++
			}
		}
		if polls == enough {
			break
		}
		number--
		var earlier []stream.Time
		earlier, err = v.ticks(class, number, func(t stream.Time) bool { return len(ticks) > 0 && t >= ticks[0] })
		ticks = slices.Compact(append(earlier, ticks...))
	}
	return ticks, err
}

// ticks returns the distinct times of the ticks from a segment on, through the first that isLast.
func (v *View) ticks(class string, number int, isLast func(stream.Time) bool) (times []stream.Time, err error) {
	scan := &Scan{Selection: column.Selection{Ticks: true, Key: func([]byte) column.Interest { return column.Nothing }}}
	c := &Cursor{view: v, class: class, scan: scan, number: number, offset: startOfDeltas}
	for {
		t, op, err := c.Peek()
		if err != nil || t == NoMore {
			return times, err
		}
		if n := len(times); op == stream.Tick && (n == 0 || times[n-1] != t) {
			times = append(times, t)
			if isLast(t) {
				return times, nil
			}
		}
		c.current.skip()
	}
}
