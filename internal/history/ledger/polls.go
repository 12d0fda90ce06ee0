package ledger

import (
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// Polls keeps the rhythm of a class's snapshots, to tell a dead job from steady data.
type Polls struct {
	Count  int64         `json:"count"`
	Recent []stream.Time `json:"recent"`
	// Current tells that the last poll was stored as it happened, and not in a backfill.
	Current bool `json:"current,omitempty"`
	// Lag is how long after its own time the last poll was stored.
	Lag stream.Time `json:"lag,omitempty"`
	// Pauses are those that ended with one of the first Judged polls. They save a query from reading the log's ticks.
	Pauses []Pause `json:"pauses,omitempty"`
	Judged int64   `json:"judged,omitempty"`
}

// A Pause is a time between two polls that is so long that the class was unobserved from Stale on.
type Pause struct {
	From  stream.Time `json:"from"`
	Stale stream.Time `json:"stale"`
	// To is stream.MaxTime until the next poll.
	To stream.Time `json:"to"`
	// Usual is the time between the polls before it, or 0 if they are too few.
	Usual stream.Time `json:"usual"`
}

// Has reports whether the class was unobserved at t.
func (p Pause) Has(t stream.Time) bool { return p.Stale <= t && t < p.To }

// Due returns when the first poll was missed.
func (p Pause) Due() stream.Time {
	if p.Usual == 0 {
		return p.Stale
	}
	return min(p.From+p.Usual, p.Stale)
}

// Over returns when the second poll after the pause was due, which is the first to show a counter's pace again.
func (p Pause) Over() stream.Time { return min(p.To+p.Usual, stream.MaxTime) }

const (
	// RecentPolls is how many polls tell the usual time between them.
	RecentPolls = 16
	fewestPolls = 4
	// A poll's values hold for heldIntervals usual ones.
	heldIntervals = 5
	mostPauses    = 500 // that a manifest holds
)

// Last returns the time of the last poll.
func (p *Polls) Last() (t stream.Time, ok bool) {
	if len(p.Recent) == 0 {
		return 0, false
	}
	return p.Recent[len(p.Recent)-1], true
}

// Present returns the time that a poll would have if it were stored when this machine's clock reads now.
func (p *Polls) Present(now stream.Time) stream.Time { return now - p.Lag }

// UnderWay returns the earliest time that a poll may have if it has started but is not yet stored, or stream.MaxTime.
// A poll is dated with its start, and is taken to last no longer than the time between two.
func (p *Polls) UnderWay(now stream.Time) stream.Time {
	const longestPoll = 30 * stream.Second
	if len(p.Recent) < 2 {
		return stream.MaxTime
	}
	shortest, longest := stream.MaxTime, stream.Time(0)
	for i := 1; i < len(p.Recent); i++ {
		interval := p.Recent[i] - p.Recent[i-1]
		shortest, longest = min(shortest, interval), max(longest, interval)
	}
	last, _ := p.Last()
	if now > last+heldIntervals*longest {
		return stream.MaxTime
	}
	return max(last+shortest-shortest/10, now-min(longest, longestPoll))
}

// usual returns the second longest time between the recent polls, or 0 if they are too few.
// That is long enough for an irregular feed, and one outage does not stretch it.
func (p *Polls) usual() stream.Time {
	if len(p.Recent) < fewestPolls {
		return 0
	}
	var longest, second stream.Time
	for i := 1; i < len(p.Recent); i++ {
		interval := p.Recent[i] - p.Recent[i-1]
		longest, second = max(longest, interval), max(second, min(longest, interval))
	}
	return second
}

// pause judges the time from a write after the recent polls to the next. A limit of 0 is worked out from them.
func (p *Polls) pause(from, to, limit stream.Time) (_ Pause, ok bool) {
	usual := p.usual()
	if limit == 0 && usual > 0 {
		limit = max(heldIntervals*usual, clock.Minute)
	}
	return Pause{from, from + limit, to, usual}, limit > 0 && limit < to-from
}

func (p *Polls) hasAllRecent() bool { return int64(len(p.Recent)) == min(p.Count, RecentPolls) }

func (p *Polls) isJudged() bool { return p.Judged == p.Count && p.hasAllRecent() }

func (p *Polls) add(t stream.Time) {
	last, polled := p.Last()
	if polled && last == t {
		return
	}
	p.Resume(t)
	if p.isJudged() && len(p.Pauses) < mostPauses {
		p.Judged++
		if pause, ok := p.pause(last, t, 0); ok {
			p.Pauses = append(slices.Clip(p.Pauses), pause)
		}
	} else {
		p.Pauses = nil
	}
	p.Lag = clock.Now() - t
	p.Count, p.Current = p.Count+1, p.Lag < clock.Hour
	p.remember(t)
}

// OngoingPause returns the pause of a class that is unobserved from t on. holds and usual are 0 if they are not known.
func OngoingPause(t, holds, usual stream.Time) Pause {
	return Pause{t - cmp.Or(holds, heldIntervals*usual), t, stream.MaxTime, usual}
}

// Adopt takes in a pause of the history that a class is a copy of, whose polls it does not have.
// One that is ongoing lasts until Resume.
func (p *Polls) Adopt(pause Pause) {
	if n := len(p.Pauses); n < mostPauses-1 && (n == 0 || p.Pauses[n-1].To <= pause.Stale) && pause.Stale < pause.To {
		p.Pauses = append(slices.Clip(p.Pauses), pause)
	}
}

// Resume ends an adopted pause at t, when the class is observed again.
func (p *Polls) Resume(t stream.Time) {
	if last, ok := p.adopted(); ok {
		p.Pauses = slices.Clip(p.Pauses[:len(p.Pauses)-1])
		last.To = t
		p.Adopt(last)
	}
}

// adopted returns the ongoing pause of a copy.
func (p *Polls) adopted() (_ Pause, ok bool) {
	if n := len(p.Pauses); n > 0 && p.Pauses[n-1].To == stream.MaxTime {
		return p.Pauses[n-1], true
	}
	return Pause{}, false
}

// Holds returns how long the values of the last poll hold, or 0 if that is for ever. limit is as ParseStale gives it.
func (m *Meta) Holds(limit stream.Time) stream.Time {
	limit = cmp.Or(limit, m.Settings.Stale())
	if limit == stream.MaxTime {
		return 0
	} else if limit > 0 {
		return limit
	}
	last, _ := m.Polls.Last()
	pause, ok := m.Polls.adopted()
	if !ok {
		pause, ok = m.Polls.pause(last, stream.MaxTime, 0)
	}
	if !ok || len(m.lessOtherFeeds([]Pause{pause}, 0)) == 0 {
		return 0
	}
	return pause.Stale - pause.From
}

func (p *Polls) remember(t stream.Time) {
	p.Recent = append(p.Recent[max(0, len(p.Recent)-RecentPolls+1):], t)
}
