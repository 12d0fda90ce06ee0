package source

import (
	"errors"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A Resume tells which versions in git a run is to take.
type Resume struct {
	// Since and Until choose commits by their dates. Until is the first time left out.
	Since, Until *stream.Time
	// Last has the last commit that was stored, for each of the file's names, and Reached is the time of the feed's last write.
	Last    map[string]string
	Reached stream.Time
	// Force takes a shallow clone as it is.
	Force bool
}

// Remaining returns the versions in the window that no earlier run has taken.
func (r Resume) Remaining(versions []Source, warn fault.Warn) ([]Source, error) {
	from, to := r.Window(versions)
	if versions[0].Commit.shallow && from == 0 && Taken(versions, r.Last) == 0 && !r.Force {
		return nil, errors.New("the repository is a shallow clone, and the versions that it lacks could never be added; " +
			"run git fetch --unshallow, or go on without them with --force")
	}
	taken := r.countTaken(versions, warn)
	switch oldest := versions[0].Commit; {
	case taken == 0 && from >= to:
		warn.Printf("--since and --until leave no commit; those of the file are dated %v to %v", oldest.Time, versions[len(versions)-1].Commit.Time)
	case taken > 0 && taken < from && from < to:
		warn.Printf("--since passes over the commits from %.12s to %.12s, which no run has stored", versions[taken].Commit.Hash, versions[from-1].Commit.Hash)
	case taken > 0 || from > 0:
	case oldest.replaces != "" && r.Last[oldest.replaces] == "":
		warn.Printf("commit %.12s added %s and removed %s, which differ too much to count as a rename; if it was one, start a new database with the old name, and then give the new",
			oldest.Hash, oldest.File, oldest.replaces)
	}
	for i, t := range orderedDates(versions) {
		versions[i].Commit.NotBefore = t
	}
	return versions[min(max(from, taken), to):to], nil
}

// Taken returns how many of the versions come up to and including the last one that was stored.
func Taken(versions []Source, last map[string]string) int {
	for i, v := range slices.Backward(versions) {
		if v.Commit == nil {
			break
		} else if last[v.Commit.File] == v.Commit.Hash {
			return i + 1
		}
	}
	return 0
}

// countTaken is Taken, but goes by the dates if the last commit that was stored has left the history.
func (r Resume) countTaken(versions []Source, warn fault.Warn) int {
	taken := Taken(versions, r.Last)
	lost := slices.IndexFunc(versions[taken:], func(v Source) bool {
		return r.Last[v.Commit.File] != "" && (taken == 0 || v.Commit.File != versions[taken-1].Commit.File)
	})
	if lost < 0 {
		return taken
	}
	warn.Printf("commit %.12s, the last one stored, is not in this history; going on with the commits dated after %v", r.Last[versions[taken+lost].Commit.File], r.Reached)
	for i, v := range versions {
		if v.Commit.Time <= r.Reached {
			taken = max(taken, i+1)
		}
	}
	return taken
}

// Window returns the range of commits that --since and --until allow. It has
// no holes, so that adjacent windows take each commit once.
func (r Resume) Window(versions []Source) (from, to int) {
	dates := orderedDates(versions)
	to = len(dates)
	if r.Since != nil {
		from, _ = slices.BinarySearch(dates, *r.Since)
	}
	if r.Until != nil {
		to, _ = slices.BinarySearch(dates, *r.Until)
		for to > 0 && versions[to-1].Commit.Time >= *r.Until {
			to--
		}
	}
	return from, to
}

// orderedDates returns, for each commit, the latest date up to it. It passes over
// a date far ahead, since that commit is refused and must not take the rest with it.
func orderedDates(versions []Source) []stream.Time {
	dates, latest := make([]stream.Time, len(versions)), stream.MinTime
	for i, o := range versions {
		if ledger.CheckNotFuture(o.Commit.Time) == nil {
			latest = max(latest, o.Commit.Time)
		}
		dates[i] = latest
	}
	return dates
}
