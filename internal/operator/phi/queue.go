package phi

import "bytes"

// A queue holds what one series did in each step of the open spans. It gives
// their total in constant time on average, however many they are: the older panes
// each hold the total from there to the last of them, and the newer have one
// running total. When the older are used up, the newer take their place.
type queue struct {
	panes []pane
	older int
	newer tally
}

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
	if n := len(q.panes); n == 0 || q.panes[n-1].step != p.step {
		q.panes = append(q.panes, pane{step: p.step})
	}
	to, came := &q.panes[len(q.panes)-1], s.entry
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
	for len(q.panes) > 0 && q.panes[0].step < step {
		if q.older == 0 {
			for i := len(q.panes) - 2; i > 0; i-- {
				q.panes[i].tally.join(of, &q.panes[i+1].tally)
			}
			q.older, q.newer = len(q.panes), tally{}
		}
		q.panes[0] = pane{}
		q.panes, q.older = q.panes[1:], q.older-1
	}
}

// total sets r to what the series did in all the panes, of which there must be one.
func (q *queue) total(of *source, r *outcome) {
	r.tally, r.bag = tally{}, bag{stays: r.stays[:0]}
	if first := q.panes[0].entry; first != nil {
		first.start(of, &r.tally, &r.bag)
	}
	if q.older > 0 {
		r.join(of, &q.panes[0].tally)
	}
	if r.join(of, &q.newer); of.distinct || of.ranks {
		for i := range q.panes {
			r.addAll(&q.panes[i].bag)
		}
	}
}
