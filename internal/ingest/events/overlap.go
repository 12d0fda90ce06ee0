package events

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A span is the times from one to another, with both.
type span struct{ from, to stream.Time }

var noSpan = span{stream.MaxTime, stream.MinTime}

func (s span) with(t stream.Time) span  { return span{min(s.from, t), max(s.to, t)} }
func (s span) holds(t stream.Time) bool { return s.from <= t && t <= s.to }

// A stretch is the events of a part from one number to another. The zero one is empty.
type stretch struct{ from, to uint64 }

func (s stretch) with(n uint64) stretch { return stretch{min(cmp.Or(s.from, n), n), max(s.to, n)} }
func (s stretch) holds(n uint64) bool   { return s.from <= n && n <= s.to }

// An overlap is how a part's events in one batch stand to the earlier logs: those that were stored, and those before it in the run.
type overlap struct {
	span, earlier span // of its own events, and of the run's earlier parts

	// Of the events that no mark covers, fresh spans those that have no equal in an earlier log, and freshCount counts them.
	uncovered, fresh stretch
	freshCount       int
	// checked counts those from a time that an earlier log reaches, equal those that have an equal, and shown those whose equal is in the history.
	checked, equal, shown  int
	firstTime, lastChecked stream.Time
	hasTwins               bool // two events of one log are equal
	// rivals counts the events that the earlier logs have from firstTime to the end of span, less the covered ones.
	rivals, covered int

	// The verdict: an event with an equal is a repeat within this stretch. Outside, it is new unless the part is in doubt.
	repeats stretch
	inDoubt bool
}

// judge tells an overlap from a coincidence, as when two hosts log the same line in the same second.
func (o *overlap) judge(isMarked, repeatsMatter bool) {
	if o.equal == 0 {
		return
	}
	if o.freshCount == 0 || o.equal >= o.rivals { // one log has all that the other has
		o.repeats = o.uncovered
		return
	}
	if o.lastChecked == o.firstTime && o.firstTime < o.span.to && (o.equal == 1 || o.hasTwins) { // it was rotated within an instant
		return
	}
	edge := stretch{o.uncovered.from, o.fresh.from - 1}
	if o.uncovered.to-o.fresh.to > o.fresh.from-o.uncovered.from {
		edge = stretch{o.fresh.to + 1, o.uncovered.to}
	}
	length := int(edge.to + 1 - edge.from)
	if length > 1 && 2*length > o.equal { // it starts or ends with the lines of another
		o.repeats, o.inDoubt = edge, 2*(o.equal-length) > o.checked-length
	} else {
		o.inDoubt = 2*o.equal > o.checked || length == o.equal
	}
	o.inDoubt = o.inDoubt && !isMarked // a mark has told which log it is
	if o.inDoubt && !repeatsMatter {
		o.repeats = o.uncovered
	}
}

// A sighting is what it takes to compare an event with the others of its instant.
type sighting struct {
	part, index  int // in the batch
	number, hash uint64
	covered      bool
	// old is set if the class has forgotten the event's time, and shown if its history has the event.
	old   *event
	shown bool
}

// findOverlaps sets hasEqual, and judges each part.
func (b *batch) findOverlaps() error {
	var instant []sighting
	var now stream.Time
	past := witnesses{}
	err := b.events.each(func(e *event) error {
		if e.otherShards {
			return nil
		}
		if e.Time > now || len(instant) == 0 {
			if err := b.compare(now, instant, past); err != nil {
				return err
			}
			now, instant = e.Time, instant[:0]
		}
		s := sighting{part: e.part, index: len(b.hasEqual), number: e.number, hash: e.hash, covered: b.parts[e.part].covers(e)}
		if c := b.classes[e.Class]; e.Time <= c.before.Since && e.Time > c.settled {
			s.old = &event{}
			s.old.Class, s.old.Key, s.old.Gone, s.old.Value = e.Class, e.Key, e.Gone, bytes.Clone(e.Value)
			for _, amount := range e.Amounts {
				s.old.Amounts = append(s.old.Amounts, bytes.Clone(amount))
			}
		}
		instant, b.hasEqual = append(instant, s), append(b.hasEqual, false)
		return nil
	})
	if err = cmp.Or(err, b.compare(now, instant, past)); err != nil {
		return err
	}
	for i := range b.parts {
		p := &b.parts[i]
		recent := b.classes[p.class].before.Recent
		p.rivals += len(after(recent, p.firstTime-1)) - len(after(recent, p.span.to))
		p.judge(p.isMarked(), b.repeatsMatter)
	}
	return nil
}

// compare pairs the events of one instant with equal ones of earlier logs.
func (b *batch) compare(t stream.Time, instant []sighting, past witnesses) error {
	// An event that a mark covers has the first claim to its equal.
	rank := func(s sighting) int {
		if s.covered {
			return 2 * s.part
		}
		return 2*s.part + 1
	}
	slices.SortStableFunc(instant, func(x, y sighting) int { return rank(x) - rank(y) })
	wanted := false
	for _, s := range instant {
		if s.covered {
			continue
		}
		if s.old != nil {
			if err := past.goTo(b, s.old.Class, t); err != nil {
				return err
			}
			wanted = true
		}
		if p := &b.parts[s.part]; p.uncovered.from == 0 {
			p.firstTime, p.rivals, p.uncovered = t, -b.rivalsSoFar(s.part, past), stretch{s.number, s.number}
		}
	}
	if wanted {
		if err := past.look(b, t, instant); err != nil {
			return err
		}
	}
	type count struct{ part, own, earlier int }
	counts := map[uint64]count{}
	for _, s := range instant {
		p, n := &b.parts[s.part], counts[s.hash]
		if n.part != s.part {
			n = count{s.part, 0, max(n.earlier, n.own)}
		}
		n.own++
		counts[s.hash] = n
		m := b.classes[p.class].before
		p.hasTwins = p.hasTwins || max(n.own, n.earlier, m.counts[s.hash]) > 1
		b.hasEqual[s.index] = b.takeRemembered(m, s) || s.shown || n.own <= n.earlier
		p.count(t, s, b.hasEqual[s.index], t <= m.clock || p.earlier.holds(t))
	}
	for _, s := range slices.CompactFunc(instant, func(x, y sighting) bool { return x.part == y.part }) {
		if p := &b.parts[s.part]; t == p.span.to && p.equal > 0 {
			p.rivals += b.rivalsSoFar(s.part, past)
		}
	}
	return nil
}

func (o *overlap) count(t stream.Time, s sighting, hasEqual, isChecked bool) {
	if s.covered {
		o.covered++
		return
	}
	o.uncovered = o.uncovered.with(s.number)
	if isChecked {
		o.checked, o.lastChecked = o.checked+1, t
	}
	if s.shown {
		o.shown++
	}
	if hasEqual {
		o.equal++
	} else {
		o.fresh, o.freshCount = o.fresh.with(s.number), o.freshCount+1
	}
}

// rivalsSoFar counts the events that have gone by in the history and in the run's earlier parts, less a part's covered ones.
func (b *batch) rivalsSoFar(part int, past witnesses) int {
	p := &b.parts[part]
	n := -p.covered
	if w := past[p.class]; w != nil {
		n += w.events
	}
	if p.span.from > p.earlier.to || p.span.to < p.earlier.from {
		return n
	}
	for i := range b.parts[:part] {
		if b.parts[i].class == p.class {
			n += b.parts[i].freshCount
		}
	}
	return n
}

// takeRemembered pairs an event with an equal one that the class remembers, if its part has left any.
func (b *batch) takeRemembered(m *memory, s sighting) bool {
	equal := match{s.part, s.hash}
	if m.counts[s.hash] <= m.taken[equal]+b.taken[equal] {
		return false
	}
	b.taken[equal]++
	return true
}
