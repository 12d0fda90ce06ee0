package events

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A sighting is what it takes to compare an event with the others of its instant.
type sighting struct {
	part         int
	number, hash uint64
	covered      bool
	// old is set if the class has forgotten the event's time, and shown if its history has the event.
	old   *event
	shown bool
}

// findOverlaps compares the events with those of the earlier logs, and judges each part.
func (b *batch) findOverlaps() error {
	for i := range b.parts {
		p := &b.parts[i]
		p.hasEqual, p.seams = make([]bool, p.Count-p.committed), map[int]bool{}
	}
	b.findEnds()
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
		s := sighting{part: e.part, number: e.number, hash: e.hash, covered: b.parts[e.part].covers(e)}
		if c := b.classes[e.Class]; e.Time <= c.before.Since && e.Time > c.settled {
			s.old = &event{}
			s.old.Class, s.old.Key, s.old.Gone, s.old.Value = e.Class, e.Key, e.Gone, bytes.Clone(e.Value)
			for _, amount := range e.Amounts {
				s.old.Amounts = append(s.old.Amounts, bytes.Clone(amount))
			}
		}
		instant = append(instant, s)
		return nil
	})
	if err = cmp.Or(err, b.compare(now, instant, past)); err != nil {
		return err
	}
	for i := range b.parts {
		p := &b.parts[i]
		recent := b.classes[p.class].before.Recent
		p.rivals += len(after(recent, p.firstTime-1)) - len(after(recent, p.span.to))
		p.judge(b.repeatsMatter)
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
		if p := &b.parts[s.part]; t < p.firstTime {
			p.firstTime, p.rivals = t, -b.rivalsSoFar(s.part, past)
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
		if max(n.own, n.earlier, m.counts[s.hash]) > 1 {
			p.twins++
		}
		hasEqual := b.takeRemembered(m, s) || s.shown || n.own <= n.earlier
		p.count(t, s, hasEqual, t <= m.clock || p.earlier.holds(t))
		if hasEqual && b.isSeam(t, s) {
			p.seams[int(s.number-1-p.committed)] = true
		}
	}
	for _, s := range slices.CompactFunc(instant, func(x, y sighting) bool { return x.part == y.part }) {
		if p := &b.parts[s.part]; t == p.span.to && p.equal > 0 {
			p.rivals += b.rivalsSoFar(s.part, past)
		}
	}
	return nil
}

func (p *part) count(t stream.Time, s sighting, hasEqual, isChecked bool) {
	if s.covered {
		p.covered++
		return
	}
	if isChecked {
		p.checked++
	}
	isInner := p.firstTime < t && t < p.span.to
	if isInner {
		p.inner++
	}
	if !hasEqual {
		p.fresh++
		return
	}
	p.hasEqual[s.number-1-p.committed] = true
	p.equal, p.equalSpan = p.equal+1, p.equalSpan.with(t)
	if isInner {
		p.innerEqual++
	}
	if s.shown {
		p.shown++
	}
}

// ends has the first event and the last time of each log, with the first part that has them, or -1 for a mark.
type ends struct {
	heads map[uint64]int
	lasts map[stream.Time]int
}

func (b *batch) findEnds() {
	b.ends = ends{map[uint64]int{}, map[stream.Time]int{}}
	for i, p := range slices.Backward(b.parts) {
		b.heads[p.Head], b.lasts[p.Last] = i, i
	}
	for _, c := range b.classes {
		for _, m := range c.before.Marks {
			b.heads[m.Head], b.lasts[m.Last] = -1, -1
		}
	}
}

// isSeam reports whether an earlier log starts with an event that its own does not, or ends when its own begins.
func (b *batch) isSeam(t stream.Time, s sighting) bool {
	p := &b.parts[s.part]
	if owner, found := b.heads[s.hash]; found && owner < s.part && s.number > 1 {
		return true
	}
	owner, found := b.lasts[t]
	return found && owner < s.part && t == p.first && t < p.Last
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
			n += b.parts[i].fresh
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
