package omega

import (
	"time"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

// A window goes through the rows of one group, in order, and has what the functions need to know about each.
type window struct {
	*spec
	zone    *time.Location
	rows    []*row
	lasting *lasting

	place int
	// framed is the frame of the row at that place, and peers the rows that tie with it, once they are asked for.
	framed, peers extent
	denseRank     int
	slides        []slide // by function
}

// A slide has the summaries of the frame, which rows enter and leave.
type slide struct {
	summaries []reduction.Summary
	held      extent
	result    value.Value
	isKnown   bool
}

// start puts w before the first row of a group.
func (w *window) start(g *group) {
	w.rows, w.lasting, w.peers, w.denseRank = g.rows, &g.lasting, extent{}, 0
	w.slides = append(w.slides[:0], make([]slide, len(w.functions))...)
}

// compute brings the results of the row at the next place up to date, and reports whether any has changed.
func (w *window) compute(place int) (changed bool) {
	w.place, w.framed = place, w.frameOf(place)
	for i, f := range w.functions {
		if v, result := f.compute(w, i), &w.rows[place].results[i]; !v.Same(*result) {
			result.Set(v)
			changed = true
		}
	}
	return changed
}

// peersOf takes places that never fall.
func (w *window) peersOf(place int) extent {
	for place >= w.peers.end {
		w.peers = extent{w.peers.end, w.peers.end + 1}
		for w.peers.end < len(w.rows) && w.compare(w.rows[w.peers.start], w.rows[w.peers.end]) == 0 {
			w.peers.end++
		}
		w.denseRank++
	}
	return w.peers
}

// item returns what function i reads in the row at a place, which is Missing outside the group.
func (w *window) item(i, place int) *reduction.Item {
	if place < 0 || place >= len(w.rows) {
		return &missing
	}
	return &w.rows[place].items[i]
}

var missing reduction.Item

// reduce returns the result of function i's reducer for the frame.
func (w *window) reduce(i int) value.Value {
	s, source := &w.slides[i], w.functions[i].source
	if s.isKnown && s.held == w.framed {
		return s.result
	}
	if w.lasting.dropped > 0 {
		s.result, s.held, s.isKnown = w.reduceWithDropped(i), w.framed, true
		return s.result
	}
	if !s.isKnown {
		s.summaries = source.AppendStates(nil)
	}
	summary := source.Funcs[0].State(s.summaries)
	for ; s.held.end < w.framed.end; s.held.end++ {
		summary.Change(s.held.end, &missing, w.item(i, s.held.end))
	}
	// A frame moves back where months differ in length.
	for ; s.held.start > w.framed.start; s.held.start-- {
		summary.Change(s.held.start-1, &missing, w.item(i, s.held.start-1))
	}
	for ; s.held.end > w.framed.end; s.held.end-- {
		summary.Change(s.held.end-1, w.item(i, s.held.end-1), &missing)
	}
	for ; s.held.start < w.framed.start; s.held.start++ {
		summary.Change(s.held.start, w.item(i, s.held.start), &missing)
	}
	s.result, s.isKnown = source.Funcs[0].Result(s.summaries, nil), true
	return s.result
}
