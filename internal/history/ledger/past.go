package ledger

import (
	"crypto/sha256"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// Partial holds the times at which a class was written by anything but a full snapshot.
// What such a write would have made of other records cannot be told from its deltas.
type Partial []Period

// A Period runs from one partial write to another.
type Period struct {
	From stream.Time `json:"from"`
	To   stream.Time `json:"to"`
	// Over tells that a full snapshot has followed.
	Over bool `json:"over,omitempty"`
}

const mostPeriods = 64 // beyond that, the two that are closest become one

// Has reports whether the write at t may have been partial.
func (p Partial) Has(t stream.Time) bool {
	return slices.ContainsFunc(p, func(period Period) bool { return period.From <= t && t <= period.To })
}

// MarkPartial notes that the instant at t is no full snapshot, even if Poll or Commit ends it.
func (c *Class) MarkPartial(t stream.Time) {
	p := c.Meta.Partial
	if n := len(p); n > 0 && !p[n-1].Over {
		p[n-1].To = t
		return
	}
	if p = append(p, Period{From: t, To: t}); len(p) > mostPeriods {
		closest := 1
		for i := 2; i < len(p); i++ {
			if p[i].From-p[i-1].To < p[closest].From-p[closest-1].To {
				closest = i
			}
		}
		p[closest].From = p[closest-1].From
		p = slices.Delete(p, closest-1, closest)
	}
	c.Meta.Partial = p
}

func (c *Class) endSnapshot(t stream.Time) error {
	if p := c.Meta.Partial; len(p) > 0 && p[len(p)-1].To < t {
		p[len(p)-1].Over = true
	}
	return c.write(stream.Event{Time: t, Op: stream.Tick})
}

// MayBeSnapshot reports whether nothing speaks against the tick at t having ended a full snapshot.
func (m *Meta) MayBeSnapshot(t stream.Time) bool {
	return m.Polls.Count+m.Commits.Count > 0 && !m.Partial.Has(t)
}

// WriterAt says what wrote at t: a poll if that was a full snapshot, and otherwise an edit.
// It is unknown inside a period that may have been joined from two.
func (m *Meta) WriterAt(t stream.Time) string {
	isInside := func(p Period) bool { return p.From < t && t < p.To }
	switch {
	case m.MayBeSnapshot(t):
		return "poll"
	case len(m.Partial) >= mostPeriods && slices.ContainsFunc(m.Partial, isInside):
		return "unknown"
	}
	return "edit"
}

// HighestVersion returns the highest version of any record, live or deleted.
func (c *Class) HighestVersion() int64 {
	highest := c.retired
	for key := range c.All() {
		highest = max(highest, c.Version(key))
	}
	return highest
}

// Digest is the same for two classes if their checkpoints are.
func (c *Class) Digest() string {
	sum := sha256.New()
	out := stream.NewWriter(sum)
	_ = c.Checkpoint(0, out) // each record was checked to fit, and a hash takes anything
	_ = out.Flush()
	return string(sum.Sum(nil))
}

// AddLatePolls counts polls that are older than the class's clock. ticks are the times of the ticks that
// it had before. Both are in order and distinct, and neither is empty.
func (m *Meta) AddLatePolls(ticks, late []stream.Time) {
	old, fromStart := m.Polls, ticks[0] == m.First
	if int64(len(ticks)) != old.Count {
		ticks = slices.DeleteFunc(slices.Clone(ticks), m.Partial.Has)
	}
	if fromStart && int64(len(ticks)) == old.Count && m.Commits.Count == 0 {
		m.Polls = pollsAt(ticks, late)
	} else {
		m.Polls.estimate(late)
	}
	m.Polls.Current, m.Polls.Lag, m.First = old.Current, old.Lag, min(m.First, late[0])
}

func pollsAt(times ...[]stream.Time) (p Polls) {
	for _, t := range slices.Sorted(slices.Values(slices.Concat(times...))) {
		p.add(t)
	}
	return p
}

// estimate is for a class whose ticks do not tell its polls. Its pauses are then found in the log.
func (p *Polls) estimate(late []stream.Time) {
	if int64(len(p.Recent)) == p.Count {
		p.Recent = pollsAt(p.Recent, late).Recent
	} else if len(p.Recent) > 0 {
		p.Recent = pollsAt(p.Recent, slices.DeleteFunc(slices.Clone(late), func(t stream.Time) bool { return t <= p.Recent[0] })).Recent
	}
	p.Count, p.Pauses = p.Count+int64(len(late)), nil
}
