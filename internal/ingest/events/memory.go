package events

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// These bound what a class remembers, which is written anew at each commit.
const (
	leastMarks = 2048
	// It keeps twice a batch's events within these limits, for the next batch to overlap.
	leastRecent, usualRecent = 2048, 20_000
	// If its history does not show all that each event set, it also keeps those of the last day, for a late one to be placed among them.
	mostRecent = 200_000
	// Older ones are known by the history, but for those that it has at another time than their own.
	mostStragglers = 4096
)

// remember notes an event that was stored.
func (b *batch) remember(c *class, e *event, isStraggler bool) {
	if b.onArrival {
		return
	}
	logs := c.Notes.Logs
	if isStraggler {
		logs.Stragglers = append(logs.Stragglers, ledger.Logged{Time: e.Time, Hash: e.hash})
	}
	if e.Time <= logs.Since {
		return
	}
	logged := ledger.Logged{Time: e.Time, Hash: e.hash, Key: ledger.KeyHash(e.Key)}
	if b.Patch && !e.Gone {
		var names []uint32
		for step := range value.Children(e.Value) {
			names = append(names, nameHash(step.Field))
		}
		logged.Shape = c.shapeOf(names)
	}
	logs.Recent = append(logs.Recent, logged)
	if len(logs.Recent) > 2*mostRecent {
		b.trim(c)
	}
}

func nameHash(name string) uint32 { return uint32(xxhash.Sum64String(name)) }

// shapeOf returns the number of a list of names. Patches mostly repeat one of a few.
func (c *class) shapeOf(names []uint32) uint64 {
	logs := c.Notes.Logs
	for i := len(logs.Shapes) - 1; i >= max(0, len(logs.Shapes)-64); i-- {
		if slices.Equal(logs.Shapes[i], names) {
			return uint64(i + 1)
		}
	}
	logs.Shapes = append(logs.Shapes, names)
	return uint64(len(logs.Shapes))
}

// sets reports whether a remembered event gave a field.
func sets(logs *ledger.Logs, e ledger.Logged, name string) bool {
	return e.Shape == 0 || slices.Contains(logs.Shapes[e.Shape-1], nameHash(name))
}

func byTime(x, y ledger.Logged) int { return cmp.Compare(x.Time, y.Time) }

// trim puts the recent events in order, and drops the oldest.
func (b *batch) trim(c *class) {
	logs := c.Notes.Logs
	slices.SortStableFunc(logs.Stragglers, byTime)
	if extra := len(logs.Stragglers) - mostStragglers; extra > 0 {
		logs.Unknown, logs.Stragglers = max(logs.Unknown, logs.Stragglers[extra-1].Time+1), logs.Stragglers[extra:]
	}
	slices.SortStableFunc(logs.Recent, byTime)
	keep := min(max(leastRecent, 2*b.events.count), usualRecent)
	if !b.leavesTrace && !b.endless {
		keep = min(max(keep, len(after(logs.Recent, c.Meta.Clock-clock.Day-1))), mostRecent)
	}
	if len(logs.Recent) > keep {
		logs.Since = max(logs.Since, logs.Recent[len(logs.Recent)-keep-1].Time)
	}
	if len(logs.Recent) == 0 || logs.Recent[0].Time > logs.Since {
		return
	}
	logs.Recent, c.byKey = slices.Clone(after(logs.Recent, logs.Since)), nil
	shapes, numbers := logs.Shapes, map[uint64]uint64{0: 0}
	logs.Shapes = nil
	for i, e := range logs.Recent {
		if _, kept := numbers[e.Shape]; !kept {
			logs.Shapes = append(logs.Shapes, shapes[e.Shape-1])
			numbers[e.Shape] = uint64(len(logs.Shapes))
		}
		logs.Recent[i].Shape = numbers[e.Shape]
	}
}

// mark notes each part as a log that its class has had, in the place of the mark that it has outgrown.
func (b *batch) mark() {
	for i := range b.parts {
		p, logs := &b.parts[i], b.classes[b.parts[i].class].Notes.Logs
		if p.prefix == p.Count || b.endless && b.onArrival {
			continue
		}
		room := max(leastMarks, len(b.parts), len(logs.Marks))
		logs.Marks = slices.DeleteFunc(logs.Marks, func(m ledger.Mark) bool { return m == p.marked || m.Head == p.Head && m.Count == p.prefix })
		logs.Marks, p.marked = append(logs.Marks, p.Mark), p.Mark
		if len(logs.Marks) > room {
			oldest := slices.MinFunc(logs.Marks, func(x, y ledger.Mark) int { return cmp.Compare(x.Last, y.Last) })
			logs.Marks = slices.DeleteFunc(logs.Marks, func(m ledger.Mark) bool { return m == oldest })
		}
	}
}
