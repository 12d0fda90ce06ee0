package ledger

import (
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// Commits keeps the pace of the git commits that a class was read from. A scraper
// commits only when the data changes, so they are far less regular than polls.
type Commits struct {
	Count        int64       `json:"count"`
	First        stream.Time `json:"first"`
	Last         stream.Time `json:"last"`
	LongestPause stream.Time `json:"longest_pause"`
}

// Commit is Tick for the end of a snapshot that came from git.
func (c *Class) Commit(t stream.Time) error {
	if err := c.endSnapshot(t); err != nil {
		return err
	}
	commits := &c.Meta.Commits
	if commits.Count == 0 {
		commits.First, commits.Last = t, t
	}
	commits.Count, commits.Last, commits.LongestPause = commits.Count+1, t, max(commits.LongestPause, t-commits.Last)
	return nil
}

// QuietLimit returns how long a class that is read from git may go without a commit before its scraper looks dead.
func (m *Meta) QuietLimit() stream.Time {
	const month = 30 * clock.Day
	c := m.Commits
	if c.Count < fewestPolls { // the pace is unknown
		return max(month, m.Clock-m.First)
	}
	mean := (c.Last - c.First) / stream.Time(c.Count-1)
	// One long outage in the past must not hide the next.
	return max(clock.Day, 20*mean, min(2*c.LongestPause, month))
}
