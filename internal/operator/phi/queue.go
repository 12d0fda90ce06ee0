package phi

import (
	"bytes"
	"slices"
)

// A queue holds what one series did in each step of the open spans. It gives
// their total in constant time on average, however many they are: the older panes
// each hold the total from there to the last of them, and the newer have one
// running total. When the older are used up, the newer take their place.
type queue struct {
	// The panes are a ring, since they are most of phi's memory and a sliding slice would take twice that.
	ring        []pane
	start, size int
	older       int
	newer       tally
}

// pane counts from the oldest.
func (q *queue) pane(i int) *pane { return &q.ring[(q.start+i)%len(q.ring)] }

// A pane is what a series did in one step, in one slot.
type pane struct {
	step int
	// entry is set if the pane continues the one before, and so counts only when a span starts here.
	entry *entry
	tally tally
	bag   bag
}

// push takes over what a series did in a piece that has ended.
func (q *queue) push(of *source, s *series, p *piece) {
	if q.size == 0 || q.pane(q.size-1).step != p.step {
		if q.size == len(q.ring) {
			q.ring, q.start = slices.Concat(q.ring[q.start:], q.ring[:q.start], make([]pane, q.size/4+1)), 0
		}
		q.pane(q.size).step = p.step
		q.size++
	}
	to, came := q.pane(q.size-1), s.entry
	came.text = bytes.Clone(came.text)
	var added tally
	if p.continues {
		to.entry = new(came)
	} else {
		came.start(of, &added, &to.bag)
	}
	added.join(of, &s.tally)
	s.first, s.last = nil, nil // the pane has them now
	to.tally.join(of, &added)
	to.bag.addAll(&s.bag)
	q.newer.join(of, &added)
}

// dropBefore forgets the steps before the given one.
func (q *queue) dropBefore(of *source, step int) {
	for q.size > 0 && q.pane(0).step < step {
		if q.older == 0 {
			for i := q.size - 2; i > 0; i-- {
				q.pane(i).tally.join(of, &q.pane(i+1).tally)
			}
			q.older, q.newer = q.size, tally{}
		}
		*q.pane(0) = pane{}
		q.start, q.size, q.older = (q.start+1)%len(q.ring), q.size-1, q.older-1
	}
}

// total sets r to what the series did in all the panes, of which there must be one.
func (q *queue) total(of *source, r *outcome) {
	r.tally, r.bag = tally{}, bag{stays: r.stays[:0]}
	if first := q.pane(0).entry; first != nil {
		first.start(of, &r.tally, &r.bag)
	}
	if q.older > 0 {
		r.join(of, &q.pane(0).tally)
	}
	if r.join(of, &q.newer); of.distinct || of.ranks {
		for i := range q.size {
			r.addAll(&q.pane(i).bag)
		}
	}
}
