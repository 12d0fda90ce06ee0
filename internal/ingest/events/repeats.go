package events

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// Two equal lines are two events, in one log or in two. So an event is a repeat only if its log is one that the class has had.
// A mark shows that for a log that is the same or has grown, at any size and age. For one that only overlaps an earlier
// one, as the last lines of a file or an export of the last week do, the class's recent events show it.

// A part is the events that one source has for one class.
type part struct {
	partName
	ledger.Mark
	first  stream.Time
	marked ledger.Mark // as the class has it

	// The events up to prefix, and those from suffix on, are those of a mark. They count from 1.
	prefix, suffix uint64
	// Of its other events, checked counts those that the class would remember if it had them, and known those that it does.
	checked, known int
	overlaps       bool
	// presumed counts the events that are too old to check, and were passed over since the part overlaps.
	presumed, presumedNow int
}

type partName struct {
	source int
	class  string
}

// A match is some equal events of a part.
type match struct {
	part int
	hash uint64
}

// A memory is what a class knew of its events at some point.
type memory struct {
	ledger.Logs
	clock  stream.Time
	counts map[uint64]int // of the recent and the sampled events, by hash
	taken  map[match]int  // by the batches so far
}

func recall(logs *ledger.Logs, clock stream.Time) *memory {
	m := &memory{Logs: *logs, clock: clock, counts: map[uint64]int{}, taken: map[match]int{}}
	m.Marks, m.Recent, m.Sample = slices.Clone(m.Marks), slices.Clone(m.Recent), slices.Clone(m.Sample)
	for _, e := range slices.Concat(m.Sample, m.Recent) {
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
	marks, heads, mayRepeat := map[markName]int{}, map[uint64]bool{}, false
	for i, p := range slices.Backward(b.parts) {
		mayRepeat = mayRepeat || heads[p.Head] || p.first <= b.classes[p.class].before.clock || b.onArrival
		marks[markName{p.class, p.Count, p.Sum}], heads[p.Head] = i, true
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
		return found && (owner < 0 || b.parts[owner].Head == b.parts[e.part].Head && (owner < e.part || count < b.parts[e.part].Count))
	}
	err := b.events.each(func(e *event) error {
		if e.otherShards {
			return nil
		}
		p := &b.parts[e.part]
		if isMarked(e, e.number, e.sum) {
			p.prefix, p.presumed = max(p.prefix, e.number), 0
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

// findOverlaps takes a part for an earlier log if they start alike, or agree on most of what both should have.
func (b *batch) findOverlaps() error {
	b.matched = map[match]int{}
	err := b.events.each(func(e *event) error {
		if e.otherShards {
			return nil
		}
		p, m := &b.parts[e.part], b.classes[e.Class].before
		switch {
		case p.covers(e):
			if m.counts[e.hash] > 0 {
				b.covered[match{e.part, e.hash}]++
			}
		case e.Time <= m.clock && (e.Time > m.Since || e.hash&m.SampleMask == 0):
			p.checked++
			if b.takeRecent(m, e) {
				p.known++
			}
		}
		return nil
	})
	for i := range b.parts {
		p, m := &b.parts[i], b.classes[b.parts[i].class].before
		meanwhile := p.among(m.Recent) + p.among(m.Sample)
		p.overlaps = p.overlaps || p.known > 0 && (2*p.known > p.checked || p.known >= meanwhile) || !p.isMarked() && m.markWith(p.Head) != nil
	}
	return err
}

// among counts the events that lie in the part's span of time.
func (p *part) among(events ledger.Recent) int {
	return len(after(events, p.first-1)) - len(after(events, p.Last))
}

func (p *part) isMarked() bool { return p.prefix > 0 || p.suffix <= p.Count }

func (m *memory) markWith(head uint64) *ledger.Mark {
	if i := slices.IndexFunc(m.Marks, func(mark ledger.Mark) bool { return mark.Head == head }); i >= 0 {
		return &m.Marks[i]
	}
	return nil
}

// takeRecent pairs an event with an equal recent one, if its part has left any.
func (b *batch) takeRecent(m *memory, e *event) bool {
	equal := match{e.part, e.hash}
	if m.counts[e.hash] == 0 || m.counts[e.hash] <= m.taken[equal]+b.covered[equal]+b.matched[equal] {
		return false
	}
	b.matched[equal]++
	return true
}

// isRepeat reports whether an earlier run has stored an event. If that cannot be told, it returns why.
func (b *batch) isRepeat(c *class, e *event) (bool, error) {
	p, m := &b.parts[e.part], c.before
	switch {
	case p.covers(e):
		return true, nil
	case b.onArrival:
		return false, nil
	case e.Time > m.Since:
		return p.overlaps && b.takeRecent(m, e), nil
	case p.overlaps && !p.isMarked():
		p.presumedNow++
		return true, nil
	case e.Time == m.Unknown && p.first < e.Time && !p.isMarked():
		b.legacy[e.part]++
		return b.legacy[e.part] <= m.AtUnknown, nil
	case e.Time < m.Unknown && !p.isMarked():
		return false, fmt.Errorf("it is dated %v, and class %s does not remember which events it got before %v, so it may count twice; "+
			"--skip-bad leaves such events out, since %w", e.Time, c.Name, m.Unknown, ledger.ErrBehind)
	case b.endless && e.Time < m.clock && !p.isMarked() && p.marked.Count == 0: // more of the pipe might have shown an overlap
		return false, fmt.Errorf("it is dated %v, and may have been stored before; give the log as a file, or leave such events out with --skip-bad, since %w", e.Time, ledger.ErrBehind)
	}
	return false, nil
}
