package alert

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A past is the history of the classes that are read together. It works out which part of it a query needs.
type past struct {
	view    *db.View
	classes []string
	*query
}

// last returns the latest of the classes' clocks.
func (p past) last() stream.Time {
	last := stream.MinTime
	for _, class := range p.classes {
		last = max(last, p.view.Class(class).Clock)
	}
	return last
}

// settled returns the time through which no more commits are expected. It waits for a feed that is dated behind the others.
func (p past) settled(now stream.Time) stream.Time {
	now -= now % stream.Second // so that a follower does not read again at each look
	t := p.view.Settled(p.classes, p.last(), now)
	for _, class := range p.classes {
		if info := p.view.Class(class); info.Holds(p.source.Stale) > 0 {
			t = min(t, max(info.Clock, info.Polls.UnderWay(info.Polls.Present(now))-1))
		}
	}
	return t
}

// earliest returns the first time that a prune has left.
func (p past) earliest() stream.Time { return p.view.KeptFrom(p.classes) }

// since returns when a window must start for its results from t on to be those of one that starts at origin.
// An operator that may need all of the past gets that from floor on.
func (p past) since(t, origin, floor stream.Time) (_ stream.Time, err error) {
	grids, err := p.grids(origin)
	if err != nil {
		return 0, err
	}
	for i, traits := range slices.Backward(p.traits) {
		if !traits.Memory.IsBounded {
			t = min(t, floor)
		}
		for _, length := range traits.Memory.Lengths {
			if t, err = p.observedBefore(t, t-length.Add(t, -1, p.source.Zone), origin); err != nil {
				return 0, err
			}
		}
		if traits.Memory.CountsTicks {
			if t, err = p.lastTick(t, origin); err != nil {
				return 0, err
			}
		}
		t = spanStart(grids[i], t)
	}
	// Spans are counted from the window's start, so that must be the start of a span for every operator.
	for before := stream.MaxTime; t < before && t > origin; {
		before = t
		for _, grid := range grids {
			t = spanStart(grid, t)
		}
	}
	return max(t, origin), nil
}

// grids returns each operator's spans, or nil, for a window that starts at origin.
func (p past) grids(origin stream.Time) ([]*operator.Grid, error) {
	grids, zone := make([]*operator.Grid, len(p.traits)), p.source.Zone
	for i, traits := range p.traits {
		if traits.Memory.Grid == nil {
			continue
		}
		grid, err := traits.Memory.Grid(stream.NewBegin(origin, clock.ZoneName(zone), false))
		if err != nil {
			return nil, err
		}
		grids[i], origin, zone = &grid, grid.Origin, grid.Zone
	}
	return grids, nil
}

// spanStart returns the last start at or before t from which the same spans follow. Months from the 31st do not from a 28th.
func spanStart(g *operator.Grid, t stream.Time) stream.Time {
	if g == nil || t <= g.Origin {
		return t
	}
	n := g.Index(t+1) - 1
	for n > 0 && g.Length.Months+g.Length.Days > 0 && g.Length.Add(g.At(n), 1, g.Zone) != g.At(n+1) {
		n--
	}
	return g.At(n)
}

// observedBefore goes back from t until the classes have been observed for a length of time, since operators count no other.
// It does not go back for a class that is still unobserved, whose alerts stay as they are.
func (p past) observedBefore(t, length, origin stream.Time) (stream.Time, error) {
	for length > 0 && t > origin {
		from := t - length
		next, lost := from, stream.Time(0)
		for _, class := range p.classes {
			pauses, err := p.view.Pauses(class, p.source.Stale, max(from, origin), t)
			if err != nil {
				return 0, err
			}
			for _, pause := range pauses {
				if overlap := min(pause.To, t) - max(pause.Stale, from); overlap > 0 && pause.To < stream.MaxTime {
					lost += overlap
					next = min(next, pause.Stale)
				}
			}
		}
		t, length = next, min(length, lost)
	}
	return t, nil
}

// ticks returns the times of the classes' commits in a window, in order.
func (p past) ticks(from, through stream.Time) (all []stream.Time, err error) {
	for _, class := range p.classes {
		times, err := p.view.Ticks(class, from, through)
		if err != nil {
			return nil, err
		}
		all = append(all, times...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// lastTick returns the time of the last commit at or before t, or else t if there is none since origin.
func (p past) lastTick(t, origin stream.Time) (stream.Time, error) {
	origin = max(origin, p.earliest())
	for from := t; from > origin; {
		from = furtherBack(from, t, origin)
		ticks, err := p.ticks(from, t)
		if err != nil {
			return 0, err
		} else if len(ticks) > 0 {
			return ticks[len(ticks)-1], nil
		}
	}
	return t, nil
}

// furtherBack widens a search from t back to origin. Its steps grow so fast that all the earlier ones cost less than the last.
func furtherBack(from, t, origin stream.Time) stream.Time {
	return max(origin, t-max(4*(t-from), 10*clock.Minute))
}

// firstChange returns the time of a class's first delta from t on, or db.NoMore.
func (p past) firstChange(class string, t stream.Time) (stream.Time, error) {
	deltas, err := p.view.DeltasFrom(class, t, &db.Scan{})
	for err == nil {
		var op stream.Op
		if t, op, err = deltas.Peek(); err != nil || t == db.NoMore || op.HasKey() {
			break
		}
		_, err = deltas.Next()
	}
	return t, err
}
