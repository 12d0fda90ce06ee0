package ingest

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// afterLastCommit keeps the git commits between --since and --until that no
// earlier run has taken, and puts their times in order.
func (j *Job) afterLastCommit(origins []Origin) ([]Origin, error) {
	if len(origins) == 0 || origins[0].commit == nil {
		return origins, nil
	}
	if err := j.begin(); err != nil {
		return nil, err
	}
	taken, err := j.countTaken(origins)
	if err != nil {
		return nil, err
	}
	from, to := j.window(origins)
	switch oldest := origins[0].commit; {
	case taken == 0 && from >= to:
		j.warn.Printf("--since and --until leave no commit; those of the file are dated %v to %v", oldest.time, origins[len(origins)-1].commit.time)
	case taken > 0 && taken < from && from < to:
		j.warn.Printf("--since passes over the commits from %.12s to %.12s, which no run has stored", origins[taken].commit.hash, origins[from-1].commit.hash)
	case taken > 0 || from > 0:
	case oldest.shallow:
		j.warn.Printf("the repository is a shallow clone, and older versions cannot be added later; run git fetch --unshallow before the first run")
	case oldest.replaces != "" && j.feed().Commits[oldest.replaces] == "":
		j.warn.Printf("commit %.12s added %s and removed %s, which differ too much to count as a rename; if it was one, start a new database with the old name, and then give the new",
			oldest.hash, oldest.file, oldest.replaces)
	}
	from = min(max(from, taken), to)
	if j.timeFrom == nil {
		for i, t := range orderedDates(origins)[from:to] {
			if c := origins[from+i].commit; c.time < t {
				j.warn.Printf("commit %.12s is dated %v, before its predecessor; it takes that one's time, %v", c.hash, c.time, t)
				c.time = t
			}
		}
	}
	return origins[from:to], nil
}

// countTaken returns how many of the oldest commits earlier runs have dealt with, under any of the file's names.
func (j *Job) countTaken(origins []Origin) (taken int, err error) {
	last, found := j.feed().Commits, map[string]bool{}
	for i, o := range origins {
		if last[o.commit.file] == o.commit.hash {
			taken, found[o.commit.file] = i+1, true
		}
	}
	lost := slices.IndexFunc(origins[taken:], func(o Origin) bool { return last[o.commit.file] != "" && !found[o.commit.file] })
	if lost < 0 {
		return taken, nil
	}
	classes, err := j.coveredClasses(&snapshot{})
	if err != nil {
		return 0, err
	}
	reached := stream.MinTime
	for _, class := range classes {
		reached = max(reached, class.Meta.Clock)
	}
	j.warn.Printf("commit %.12s, the last one stored, is not in this history; going on with the commits dated after %v", last[origins[taken+lost].commit.file], reached)
	for i, o := range origins {
		if o.commit.time <= reached {
			taken = max(taken, i+1)
		}
	}
	return taken, nil
}

// window returns the range of commits that --since and --until allow. It has
// no holes, so that adjacent windows take each commit once.
func (o *Options) window(origins []Origin) (from, to int) {
	dates := orderedDates(origins)
	to = len(dates)
	if o.Since != nil {
		from, _ = slices.BinarySearch(dates, *o.Since)
	}
	if o.Until != nil {
		to, _ = slices.BinarySearch(dates, *o.Until)
		for to > 0 && origins[to-1].commit.time >= *o.Until {
			to--
		}
	}
	return from, to
}

// orderedDates returns, for each commit, the latest date up to it. It passes over
// a date far ahead, since that commit is refused and must not take the rest with it.
func orderedDates(origins []Origin) []stream.Time {
	dates, latest := make([]stream.Time, len(origins)), stream.MinTime
	for i, o := range origins {
		if ledger.CheckNotFuture(o.commit.time) == nil {
			latest = max(latest, o.commit.time)
		}
		dates[i] = latest
	}
	return dates
}
