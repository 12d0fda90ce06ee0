package ledger

import (
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/shard"
	"github.com/deltapipe/deltapipe/stream"
)

// A Feed is a source of snapshots.
type Feed struct {
	// Classes are those that it has fed, and Rules those that its new classes get.
	Classes []string `json:"classes,omitempty"`
	Rules   []string `json:"rules,omitempty"`
	// Shard is the --shard that the feed was recorded with, which applies to every class of the feed.
	// A class is missing from this database if all its records belong to other shards. A query over
	// several databases then reads the shard from here, to check that none was left out.
	Shard shard.Shard `json:"share,omitzero"`
	// Positions tells how far each source has been read, in that source's own terms: the last
	// commit for a file in git, an ETag for a URL, a place in a store's change stream. It is committed with the records.
	Positions map[string]string `json:"commits,omitempty"`
	// Failures has the polls that have failed since the last good one, for each scope.
	Failures map[string]Failure `json:"failures,omitempty"`
	// Header is that of its last table, and Ending that of all of them.
	Header []string `json:"header,omitempty"`
	Ending Ending   `json:"ending,omitempty"`
}

// An Ending tells how some tables end. It is empty if there are none.
type Ending string

// The endings.
const (
	Newline Ending = "newline"  // all of them do so
	MidLine Ending = "mid-line" // at least one does
)

// Then returns the ending of the tables of both e and next.
func (e Ending) Then(next Ending) Ending {
	if e == MidLine || next == "" {
		return e
	}
	return next
}

// A Failure is a run of failed polls.
type Failure struct {
	First stream.Time `json:"first"`
	Last  stream.Time `json:"last"`
	Count int         `json:"count"`
	// Reason is that of the last.
	Reason string `json:"reason"`
}

// FeedLabel returns the --class in a feed's name, which also has the path of --class-from.
func FeedLabel(name string) string {
	label, _, _ := strings.Cut(name, ":")
	return label
}

// IsEmpty reports whether there is nothing to remember.
func (f *Feed) IsEmpty() bool {
	return len(f.Classes)+len(f.Positions)+len(f.Failures) == 0 && f.Ending == "" && f.Shard.IsWhole()
}

// SetPosition notes how far a source has been read.
func (f *Feed) SetPosition(source, position string) {
	if f.Positions == nil {
		f.Positions = map[string]string{}
	}
	f.Positions[source] = position
}

// NoteTable remembers how a table was spelled. For other input it changes nothing.
func (f *Feed) NoteTable(header []string, ending Ending) {
	if ending != "" {
		f.Header, f.Ending = header, f.Ending.Then(ending)
	}
}

// Fail notes a failed poll of a scope.
func (f *Feed) Fail(scope string, t stream.Time, reason string) {
	failure, known := f.Failures[scopeKey(scope)]
	if !known {
		failure.First = t
	}
	if f.Failures == nil {
		f.Failures = map[string]Failure{}
	}
	f.Failures[scopeKey(scope)] = Failure{First: failure.First, Last: t, Count: failure.Count + 1, Reason: reason}
}

// IsFailing reports whether the last poll of a scope failed.
func (f *Feed) IsFailing(scope string) bool { return f.Failures[scopeKey(scope)].Count > 0 }

// Succeed forgets the failures of a scope.
func (f *Feed) Succeed(scope string) { delete(f.Failures, scopeKey(scope)) }

// LastFed returns the time of the class's last poll, git version, event or added records. Edits count only in a class that has had none of those.
func (m *Meta) LastFed() stream.Time {
	last, fed := m.Polls.Last()
	if m.Commits.Count > 0 {
		last, fed = max(last, m.Commits.Last), true
	}
	if m.Events.AtLast > 0 {
		last, fed = max(last, m.Events.Last), true
	}
	if m.Added != nil {
		last, fed = max(last, *m.Added), true
	}
	if !fed {
		return m.Clock
	}
	return last
}
