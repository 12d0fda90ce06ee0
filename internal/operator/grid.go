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
	// midnight, if set, is what the clocks showed at the start of the origin's day, and skipped how many lengths later that is.
	midnight *stream.Time
	skipped  int
}

// FollowsTheClock reports whether aligned spans of some hours keep to the same times of day when the clocks change.
// Those of an hour or less do so by themselves.
func FollowsTheClock(d clock.Duration) bool {
	return d.Months == 0 && d.Days == 0 && d.Fixed > clock.Hour && clock.Day%d.Fixed == 0
}

// AlignedGrid returns the round clock times from the last one at or before t.
func AlignedGrid(t stream.Time, length clock.Duration, zone *time.Location) Grid {
	g := Grid{Origin: length.Align(t, zone), Length: length, Zone: zone}
	if FollowsTheClock(length) {
		year, month, day := t.In(zone).Date()
		g.midnight = new(stream.TimeOf(time.Date(year, month, day, 0, 0, 0, 0, time.UTC)))
		g.skipped = g.Index(t+1) - 1
		g.Origin = g.At(0)
	}
	return g
}

// At counts from the origin, so that a short month does not move later times.
func (g Grid) At(n int) stream.Time {
	if g.midnight == nil {
		return g.Length.Add(g.Origin, n, g.Zone)
	}
	wall := g.Length.Add(*g.midnight, g.skipped+n, time.UTC)
	if wall == stream.MaxTime {
		return wall
	}
	return max(stream.MinTime, min(stream.MaxTime, stream.TimeOf(clock.WallTime(wall.In(time.UTC), g.Zone))))
}

// Index returns the number of the first time at or after t.
func (g Grid) Index(t stream.Time) int {
	if d := g.Length; g.midnight == nil && d.Months == 0 && d.Days == 0 && t <= stream.MaxTime {
		return int(max(0, t-g.Origin+d.Fixed-1) / d.Fixed)
	}
	limit := 1
	for g.At(limit) < min(t, stream.MaxTime) {
		limit *= 2
	}
	return sort.Search(limit, func(n int) bool { return g.At(n) >= t })
}
