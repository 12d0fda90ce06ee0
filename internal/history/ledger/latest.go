package ledger

import (
	"maps"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// A Latest is what a class remembers of the last snapshot of one scope.
type Latest struct {
	// Time is the snapshot's own, which may be before the time at which it was stored.
	Time stream.Time `json:"time"`
	// BadRows has a hash of each row that could not be stored.
	BadRows []uint64 `json:"bad_rows,omitempty"`
}

// scopeKey keeps a condition, which may name a record that is later erased, out of the manifest.
func scopeKey(scope string) string {
	if scope == "" {
		return ""
	}
	return strconv.FormatUint(xxhash.Sum64String(scope), 36)
}

// LatestOf returns the last snapshot with a --scope, or with none.
func (m *Meta) LatestOf(scope string) Latest { return m.Latest[scopeKey(scope)] }

// IsNewScope reports whether the class has had snapshots only of other scopes.
func (m *Meta) IsNewScope(scope string) bool {
	_, known := m.Latest[scopeKey(scope)]
	_, whole := m.Latest[""]
	return len(m.Latest) > 0 && !known && !whole
}

// SetLatest notes a snapshot, and forgets the scopes that have been silent for a month.
func (m *Meta) SetLatest(scope string, latest Latest) {
	if m.Latest == nil {
		m.Latest = map[string]Latest{}
	}
	maps.DeleteFunc(m.Latest, func(key string, l Latest) bool { return key != "" && l.Time < latest.Time-31*clock.Day })
	m.Latest[scopeKey(scope)] = latest
}

// NewestIn returns the time of the newest snapshot that had a say about the records of a scope.
func (m *Meta) NewestIn(scope string) stream.Time {
	if len(m.Latest) == 0 { // other writes, and earlier releases, leave none
		if last, polled := m.Polls.Last(); polled || m.Commits.Count > 0 {
			return max(last, m.Commits.Last)
		}
		return stream.MinTime
	}
	newest := stream.MinTime
	for key, latest := range m.Latest {
		if scope == "" || key == "" || key == scopeKey(scope) {
			newest = max(newest, latest.Time)
		}
	}
	return newest
}
