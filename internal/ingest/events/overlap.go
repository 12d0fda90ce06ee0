package events

import (
	"math"

	"github.com/deltapipe/deltapipe/stream"
)

// A span is the times from one to another, with both.
type span struct{ from, to stream.Time }

var noSpan = span{stream.MaxTime, stream.MinTime}

func (s span) with(t stream.Time) span  { return span{min(s.from, t), max(s.to, t)} }
func (s span) holds(t stream.Time) bool { return s.from <= t && t <= s.to }

// An overlap is how a part's events in one batch stand to the earlier logs: those that were stored, and those before it in the run.
type overlap struct {
	span, earlier span // of its own events, and of the run's earlier parts
	// hasEqual tells of each event whether an earlier log has one like it that no mark accounts for.
	hasEqual []bool
	// seams has those of them at which such a log starts or ends.
	seams map[int]bool
	// covered counts the events of a mark, and twins those whose line some log has twice.
	covered, twins int

	// The other events start at firstTime, and fresh counts those without an equal.
	// Of the equal ones, shown counts those that the history has.
	firstTime           stream.Time
	fresh, equal, shown int
	equalSpan           span
	// inner counts those between the part's first and last instant, and innerEqual those of them with an equal.
	inner, innerEqual int
	// checked counts those from a time that an earlier log reaches, and rivals the earlier logs' events over the same time.
	checked, rivals int

	// The verdict: an event with an equal is a repeat if it is in hasEqual[from:to]. Otherwise it is new, unless the part is in doubt.
	from, to int
	inDoubt  bool
}

// verdictOn reports whether an event has an equal in an earlier log, and whether it is that very event.
func (p *part) verdictOn(e *event) (hasEqual, isRepeat bool) {
	i := int(e.number - 1 - p.committed)
	hasEqual = len(p.hasEqual) > 0 && p.hasEqual[i]
	return hasEqual, hasEqual && p.from <= i && i < p.to
}

// judge tells an overlap from a coincidence, as when two hosts log the same line in the same second.
func (p *part) judge(repeatsMatter bool) {
	switch {
	case p.equal == 0:
		return
	case p.fresh > 0 && p.onlyTouches() && p.mayBeChance(p.equal): // the log was rotated within an instant
		return
	}
	stretches, from, to := p.findStretches()
	switch length := to - from; {
	case p.fresh == 0, p.equal >= p.rivals, p.equal == stretches: // one log has all that the other has, or they share only stretches
		p.to = len(p.hasEqual)
	case 2*length > p.equal:
		p.from, p.to = from, to
		p.inDoubt = p.twins == 0 || 2*(p.equal-length) > p.checked-length && !p.isMarked()
	default: // a mark tells which log it is, but not whether another slice of that log reached its first or last line
		p.inDoubt = !p.isMarked() && 2*p.equal > p.checked || p.twins == 0 && (p.hasEqual[0] || p.hasEqual[len(p.hasEqual)-1])
	}
	if p.inDoubt && !repeatsMatter {
		p.from, p.to = 0, len(p.hasEqual)
	}
}

// findStretches counts the equal events that come in a row, too many for chance, and returns the longest such row.
// One alone counts only at a seam, or next to the events of a mark.
func (p *part) findStretches() (events, from, to int) {
	for start := 0; start < len(p.hasEqual); start++ {
		end := start
		for end < len(p.hasEqual) && p.hasEqual[end] {
			end++
		}
		joinsMark := p.prefix > 0 && p.committed+uint64(start) == p.prefix || p.committed+uint64(end)+1 == p.suffix
		if length := end - start; (length > 1 || length == 1 && (joinsMark || p.seams[start])) && !p.mayBeChance(length) {
			events += length
			if length > to-from {
				from, to = start, end
			}
		}
		start = end
	}
	return events, from, to
}

// onlyTouches reports whether the equal events are all where the part starts or ends.
func (o *overlap) onlyTouches() bool {
	return o.innerEqual == 0 && (o.inner > 0 || o.equalSpan.from == o.equalSpan.to)
}

// mayBeChance reports whether the part repeats its lines so often that so many equal ones prove nothing.
func (o *overlap) mayBeChance(equal int) bool {
	return math.Pow(float64(o.twins)/float64(len(o.hasEqual)), float64(equal)) > 0.001
}
