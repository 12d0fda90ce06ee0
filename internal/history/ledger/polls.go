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
	Current  bool      `json:"current,omitempty"`
	Silences []Silence `json:"silences,omitempty"`
}

// A Silence is a time between two polls that was far longer than usual.
type Silence struct {
	From  stream.Time `json:"from"`
	To    stream.Time `json:"to"`
	Usual stream.Time `json:"usual"`
}

const (
	recentPolls   = 16
	fewestPolls   = 4 // before there is a usual time between them
	silenceFactor = 20
	mostSilences  = 200 // the longest are kept
)

// Last returns the time of the last poll.
func (p *Polls) Last() (t stream.Time, ok bool) {
	if len(p.Recent) == 0 {
		return 0, false
	}
	return p.Recent[len(p.Recent)-1], true
}

// Usual returns the median time between the recent polls, or 0 if they are too few.
func (p *Polls) Usual() stream.Time {
	if len(p.Recent) < fewestPolls {
		return 0
	}
	intervals := make([]stream.Time, len(p.Recent)-1)
	for i := range intervals {
		intervals[i] = p.Recent[i+1] - p.Recent[i]
	}
	slices.Sort(intervals)
	return intervals[(len(intervals)-1)/2]
}

func (p *Polls) silence(from, to stream.Time) (Silence, bool) {
	s := Silence{from, to, p.Usual()}
	return s, s.isLong()
}

func (s Silence) isLong() bool {
	return s.Usual > 0 && s.To-s.From > max(silenceFactor*s.Usual, clock.Minute)
}

// Until returns the silences so far, with the one from the last poll until t if that is one.
func (p *Polls) Until(t stream.Time) []Silence {
	last, _ := p.Last()
	if ongoing, ok := p.silence(last, t); ok {
		return append(slices.Clip(p.Silences), ongoing)
	}
	return p.Silences
}

func (p *Polls) add(t stream.Time) {
	if last, ok := p.Last(); ok && last == t {
		return
	}
	p.Count, p.Current = p.Count+1, clock.Now()-t < clock.Hour
	p.Recent = append(p.Recent[max(0, len(p.Recent)-recentPolls+1):], t)
	unjudged := len(p.Recent) - 1
	if p.Count == fewestPolls {
		unjudged = 1
	}
	for i := max(1, unjudged); i < len(p.Recent); i++ {
		if silence, ok := p.silence(p.Recent[i-1], p.Recent[i]); ok {
			p.Silences = append(p.Silences, silence)
		}
	}
	if len(p.Silences) > mostSilences {
		shortest := slices.MinFunc(p.Silences, func(a, b Silence) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
		p.Silences = slices.DeleteFunc(p.Silences, func(s Silence) bool { return s == shortest })
	}
}
