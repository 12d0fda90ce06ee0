package events

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// Two equal lines are two events, in one log or in two. So an event is a repeat only if its log is one that the class has had.
// A mark shows that for a log that is the same or has grown. For one that only overlaps an earlier one, as the last
// lines of a file or an export of the last week do, its events are compared one by one (compare.go), and then judged together (overlap.go).

// A part is the events that one source has for one class.
type part struct {
	partName
	ledger.Mark
	first     stream.Time
	marked    ledger.Mark // as the class has it
	committed uint64      // how many of its events the batches before have had

	// The events up to prefix, and those from suffix on, are those of a mark. They count from 1.
	prefix, suffix uint64
	overlap
}

type partName struct {
	source int
	class  string
}

// A match is some events of a part that have one hash.
type match struct {
	part int
	hash uint64
}

// A memory is what a class knew of its events at some point.
type memory struct {
	ledger.Logs
	clock  stream.Time
	counts map[uint64]int // of the recent events and the stragglers, by hash
	taken  map[match]int  // by the batches so far
}

func recall(logs *ledger.Logs, clock stream.Time) *memory {
	m := &memory{Logs: *logs, clock: clock, counts: map[uint64]int{}, taken: map[match]int{}}
	m.Marks, m.Recent = slices.Clone(m.Marks), slices.Clone(m.Recent)
	for _, e := range slices.Concat(m.Stragglers[:len(m.Stragglers)-len(after(m.Stragglers, m.Since))], m.Recent) {
		m.counts[e.Hash]++
	}
	return m
}

// after returns the recent events that are later than t.
func after(recent ledger.Recent, t stream.Time) ledger.Recent {
	return recent[sort.Search(len(recent), func(i int) bool { return recent[i].Time > t }):]
}

// number gives an event its place in its part.
func (l *log) number(e *event, source int) {
	name := partName{source, e.Class}
	e.hash = xxhash.Sum64(e.Input) + ledger.KeyHash(e.Key)
	e.part = len(l.parts) - 1
	if e.part < 0 || l.parts[e.part].partName != name {
		var known bool
		if e.part, known = l.partOf[name]; !known {
			e.part, l.partOf[name] = len(l.parts), len(l.parts)
			l.parts = append(l.parts, part{partName: name, Mark: ledger.Mark{Head: e.hash, Last: e.Time}, first: e.Time, suffix: math.MaxUint64})
		}
	}
	p := &l.parts[e.part]
	p.Count, p.Sum, p.first, p.Last = p.Count+1, p.Sum+e.hash, min(p.first, e.Time), max(p.Last, e.Time)
	e.number, e.sum = p.Count, p.Sum
}

func (p *part) covers(e *event) bool { return e.number <= p.prefix || e.number >= p.suffix }

type markName struct {
	class      string
	count, sum uint64
}

// findRepeats works out how each part stands to what its class has had.
func (b *batch) findRepeats() error {
	if b.endless && b.onArrival { // nothing tells such an event from the same one again
		return nil
	}
	// Each mark has the part of this run that it is of, or -1.
	marks, spans, mayRepeat := map[markName]int{}, map[string]span{}, b.onArrival
	for i := range b.parts {
		p := &b.parts[i]
		earlier, found := spans[p.class]
		if !found {
			earlier = noSpan
		}
		p.overlap = overlap{earlier: earlier, span: noSpan, equalSpan: noSpan, firstTime: stream.MaxTime}
		spans[p.class] = earlier.with(p.first).with(p.Last)
		mayRepeat = mayRepeat || p.first <= earlier.to && p.Last >= earlier.from || p.first <= b.classes[p.class].before.clock
	}
	for i, p := range slices.Backward(b.parts) {
		marks[markName{p.class, p.Count, p.Sum}] = i
	}
	if !mayRepeat {
		return nil
	}
	for name, c := range b.classes {
		for _, m := range c.before.Marks {
			marks[markName{name, m.Count, m.Sum}] = -1
		}
	}
	isMarked := func(e *event, count, sum uint64) bool {
		owner, found := marks[markName{e.Class, count, sum}]
		return found && (owner < 0 || b.parts[owner].Head == b.parts[e.part].Head && (owner < e.part || b.onArrival && count < b.parts[e.part].Count))
	}
	err := b.events.each(func(e *event) error {
		if e.otherShards {
			return nil
		}
		p := &b.parts[e.part]
		p.span = p.span.with(e.Time)
		if isMarked(e, e.number, e.sum) {
			p.prefix = max(p.prefix, e.number)
		}
		// A log that runs newest first grows at its start.
		if !b.endless && isMarked(e, p.Count-e.number+1, p.Sum-e.sum+e.hash) {
			p.suffix = min(p.suffix, e.number)
		}
		return nil
	})
	for i, p := range b.parts {
		if p.prefix == p.Count-p.suffix+1 { // it has grown by a copy of itself, and one mark cannot stand for both
			b.parts[i].suffix = math.MaxUint64
		}
	}
	if err != nil || b.onArrival {
		return err
	}
	return b.findOverlaps()
}

func (p *part) isMarked() bool { return p.prefix > 0 || p.suffix <= p.Count }

// isRepeat reports whether an event has been stored. If that cannot be told, it returns why.
func (b *batch) isRepeat(c *class, e *event) (bool, error) {
	p, m := &b.parts[e.part], c.before
	hasEqual, isRepeat := p.verdictOn(e)
	switch {
	case p.covers(e) || isRepeat:
		return true, nil
	case b.Force || b.onArrival:
	case hasEqual && p.inDoubt:
		return false, errors.New("an equal event came in another log, but the two logs agree only in part, so it may count twice; " +
			"leave such events out with --skip-bad, or count them with --force")
	case e.Time > m.Since:
	case e.Time <= c.settled || e.Time < m.Unknown && p.shown > 0:
		return false, fmt.Errorf("it is dated %v, and class %s cannot tell whether it has had this event, so it may count twice; "+
			"store such events with --force, or leave them out with --skip-bad, since %w", e.Time, c.Name, ledger.ErrBehind)
	case b.endless && e.Time < m.clock && !p.isMarked() && p.marked.Count == 0:
		return false, fmt.Errorf("it is dated %v, before all that class %s remembers, and a pipe never changes the past; "+
			"give the log as a file, or leave such events out with --skip-bad, since %w", e.Time, c.Name, ledger.ErrBehind)
	}
	return false, nil
}
