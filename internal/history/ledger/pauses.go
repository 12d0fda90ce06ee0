package ledger

import (
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// KnownPauses returns a class's pauses that end after a time, if those can be told without its log.
// limit is how long a poll's values hold, as ParseStale gives it.
func (m *Meta) KnownPauses(limit, after stream.Time) (pauses []Pause, ok bool) {
	last, _ := m.Polls.Last()
	switch {
	case limit == stream.MaxTime:
		return nil, true
	case limit == 0 && (m.Polls.isJudged() || m.Polls.Count == 0):
		pauses = slices.Clone(m.Polls.Pauses)
	case m.Polls.Count == 0 || !m.Polls.hasAllRecent() || limit > 0 && m.Commits.Count+m.Events.AtLast > 0:
		return nil, false
	case m.Polls.Count <= RecentPolls:
		return m.PausesAmong(m.Polls.Recent, limit), true
	case after < last:
		return nil, false
	}
	if ongoing, ok := m.Polls.pause(last, stream.MaxTime, limit); ok {
		pauses = append(pauses, ongoing)
	}
	return m.lessOtherFeeds(pauses, limit), true
}

// IsPoll reports whether the tick at t starts a time for which the class's values hold.
// With a limit that was given, so does a git commit or an event, and an edit where there is nothing else.
func (m *Meta) IsPoll(t, limit stream.Time) bool {
	isCommit := m.Commits.Count > 0 && m.Commits.First <= t && t <= m.Commits.Last
	switch recent := m.Polls.Recent; {
	case limit > 0 && (isCommit || m.Events.AtLast > 0 && t <= m.Events.Last || m.Polls.Count+m.Commits.Count+m.Events.AtLast == 0):
		return true
	case len(recent) > 0 && t >= recent[0]:
		return slices.Contains(recent, t)
	}
	// Where polls are partial, as with --upsert, an edit cannot be told from them.
	return m.Polls.Count > 0 && !isCommit && (!m.Partial.Has(t) || slices.ContainsFunc(m.Polls.Recent, m.Partial.Has))
}

// PausesAmong returns the pauses between successive ticks of the class, and the one after the last.
func (m *Meta) PausesAmong(ticks []stream.Time, limit stream.Time) (pauses []Pause) {
	var polls Polls
	var last stream.Time
	for _, t := range append(slices.Clip(ticks), stream.MaxTime) {
		isPoll := t == stream.MaxTime || m.IsPoll(t, limit)
		if !isPoll && !m.mayBePoll(t) {
			continue
		}
		if pause, ok := polls.pause(last, t, limit); ok && len(polls.Recent) > 0 {
			pauses = append(pauses, pause)
		}
		if isPoll {
			polls.remember(t)
		}
		last = t
	}
	return m.lessOtherFeeds(pauses, limit)
}

// mayBePoll reports whether a tick is among several partial writes, which can be polls with a bad row.
// It then keeps the class observed, but says nothing of its rhythm.
func (m *Meta) mayBePoll(t stream.Time) bool {
	return len(m.Polls.Recent) > 0 && t < m.Polls.Recent[0] &&
		slices.ContainsFunc(m.Partial, func(p Period) bool { return p.From < p.To && p.From <= t && t <= p.To })
}

// lessOtherFeeds leaves out the time in which git or events fed the class, since those never go stale by themselves.
func (m *Meta) lessOtherFeeds(pauses []Pause, limit stream.Time) (kept []Pause) {
	for _, p := range pauses {
		if limit == 0 && m.Commits.Count > 0 && m.Commits.Last > p.From {
			p.To = min(p.To, m.Commits.First)
		}
		if p.Stale < p.To && (limit > 0 || m.Events.AtLast == 0 || m.Events.Last <= p.From) {
			kept = append(kept, p)
		}
	}
	return kept
}
