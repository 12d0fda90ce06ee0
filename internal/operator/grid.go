package operator

import (
	"sort"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// A Grid is a row of times.
type Grid struct {
	Origin stream.Time
	Length clock.Duration
	Zone   *time.Location
	// round, if set, gives the times, of which it has skipped before the origin.
	round   *clock.RoundTimes
	skipped int
}

// FollowsTheClock reports whether aligned spans keep to the same times of day, as they can if they divide a day.
func FollowsTheClock(d clock.Duration) bool {
	return d.Months == 0 && d.Days == 0 && d.Fixed > 0 && clock.Day%d.Fixed == 0
}

// AlignedGrid returns the round clock times from the last one at or before t.
func AlignedGrid(t stream.Time, length clock.Duration, zone *time.Location) Grid {
	g := Grid{Origin: length.Align(t, zone), Length: length, Zone: zone}
	if FollowsTheClock(length) {
		g.round = clock.NewRoundTimes(t, length.Fixed, zone)
		g.skipped = g.round.Index(t+1) - 1
		g.Origin = g.At(0)
	}
	return g
}

// At counts from the origin, so that a short month does not move later times.
func (g Grid) At(n int) stream.Time {
	if g.round != nil {
		return g.round.At(g.skipped + n)
	}
	return g.Length.Add(g.Origin, n, g.Zone)
}

// Index returns the number of the first time at or after t.
func (g Grid) Index(t stream.Time) int {
	switch d := g.Length; {
	case t > stream.MaxTime:
	case g.round != nil:
		return max(0, g.round.Index(t)-g.skipped)
	case d.Months == 0 && d.Days == 0:
		return int(max(0, t-g.Origin+d.Fixed-1) / d.Fixed)
	}
	limit := 1
	for g.At(limit) < min(t, stream.MaxTime) {
		limit *= 2
	}
	return sort.Search(limit, func(n int) bool { return g.At(n) >= t })
}
