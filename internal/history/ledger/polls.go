package ledger

import (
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
	if p.isJudged() && len(p.Pauses) < mostPauses {
		p.Judged++
		if pause, ok := p.pause(last, t, 0); ok {
			p.Pauses = append(slices.Clip(p.Pauses), pause)
		}
	} else {
		p.Pauses = nil
	}
	p.Count, p.Current = p.Count+1, clock.Now()-t < clock.Hour
	p.remember(t)
}

// Adopt takes in unobserved time of the history that a class is a copy of, whose polls it does not have.
func (p *Polls) Adopt(from, to, usual stream.Time) {
	if n := len(p.Pauses); n < mostPauses-1 && (n == 0 || p.Pauses[n-1].To <= from) && from < to {
		p.Pauses = append(slices.Clip(p.Pauses), Pause{from - heldIntervals*usual, from, to, usual})
	}
}

func (p *Polls) remember(t stream.Time) {
	p.Recent = append(p.Recent[max(0, len(p.Recent)-RecentPolls+1):], t)
}
