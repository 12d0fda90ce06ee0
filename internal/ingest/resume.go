package ingest

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// afterLastCommit drops the git commits that an earlier run has taken, and puts the others' times in order.
func (j *Job) afterLastCommit(origins []Origin) ([]Origin, error) {
	if len(origins) == 0 || origins[0].commit == nil || len(j.IDs) == 0 {
		return origins, nil
	}
	if err := j.begin(); err != nil {
		return nil, err
	}
	last := j.feed().Commits[origins[0].commit.file]
	taken := slices.IndexFunc(origins, func(o Origin) bool { return o.commit.hash == last }) + 1
	if last == "" && origins[0].commit.shallow {
		j.warn.Printf("the repository is a shallow clone, and older versions cannot be added later; run git fetch --unshallow before the first run")
	}
	if last != "" && taken == 0 {
		classes, err := j.coveredClasses(nil)
		if err != nil {
			return nil, err
		}
		reached := stream.MinTime
		for _, class := range classes {
			reached = max(reached, class.Meta.Clock)
		}
		for i, o := range origins {
			if o.commit.time <= reached {
				taken = i + 1
			}
		}
		j.warn.Printf("commit %.12s, the last one stored, is not in this history; going on with the commits dated after %v", last, reached)
	}
	for i := 1; i < len(origins) && j.timeFrom == nil; i++ {
		c, before := origins[i].commit, origins[i-1].commit
		// One commit dated far ahead is refused, and must not take the rest with it.
		for n := i - 2; n >= 0 && ledger.CheckNotFuture(before.time) != nil; n-- {
			before = origins[n].commit
		}
		if c.time < before.time && ledger.CheckNotFuture(before.time) == nil {
			if i >= taken {
				j.warn.Printf("commit %.12s is dated %v, before its predecessor; it takes that one's time, %v", c.hash, c.time, before.time)
			}
			c.time = before.time
		}
	}
	return origins[taken:], nil
}
