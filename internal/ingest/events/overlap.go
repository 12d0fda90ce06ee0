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
func (o *overlap) judge(isMarked, repeatsMatter bool) {
	switch {
	case o.equal == 0:
		return
	case o.fresh > 0 && o.onlyTouches() && o.mayBeChance(o.equal): // the log was rotated within an instant
		return
	case o.fresh == 0 || o.equal >= o.rivals: // one log has all that the other has
		o.to = len(o.hasEqual)
		return
	}
	from, to := longestRun(o.hasEqual)
	if length := to - from; length > 1 && 2*length > o.equal && !o.mayBeChance(length) {
		o.from, o.to, o.inDoubt = from, to, 2*(o.equal-length) > o.checked-length
	} else {
		o.inDoubt = 2*o.equal > o.checked || length == o.equal && (from == 0 || to == len(o.hasEqual))
	}
	o.inDoubt = o.inDoubt && !isMarked // a mark has told which log it is
	if o.inDoubt && !repeatsMatter {
		o.from, o.to = 0, len(o.hasEqual)
	}
}

// onlyTouches reports whether the equal events are all where the part starts or ends.
func (o *overlap) onlyTouches() bool {
	return o.innerEqual == 0 && (o.inner > 0 || o.equalSpan.from == o.equalSpan.to)
}

// mayBeChance reports whether the part repeats its lines so often that so many equal ones prove nothing.
func (o *overlap) mayBeChance(equal int) bool {
	return math.Pow(float64(o.twins)/float64(len(o.hasEqual)), float64(equal)) > 0.001
}

func longestRun(flags []bool) (from, to int) {
	start := 0
	for i, set := range flags {
		if !set {
			start = i + 1
		} else if i+1-start > to-from {
			from, to = start, i+1
		}
	}
	return from, to
}
