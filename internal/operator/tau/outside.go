package tau

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// The subjects of the warnings.
const (
	beforeHistory = "before"
	afterHistory  = "after"
)

// WarnOutside tells if the times from begin through last lie wholly before the history
// of the classes, or long after the last git commit of one. The time after a last poll is a pause.
//
// Each warning holds for a window exactly if it holds for every part of it, which a split query relies on.
func (h *Holes) WarnOutside(view *db.View, classes []string, begin, last stream.Time) {
	classes = slices.DeleteFunc(slices.Clone(classes), func(class string) bool { return view.Class(class) == nil })
	if len(classes) > 0 {
		h.beforeFirst(view, classes, last)
		h.afterLastCommit(view, classes, min(begin, clock.Now()))
	}
}

// beforeFirst looks only at the oldest class, since it is ordinary for others to begin later.
func (h *Holes) beforeFirst(view *db.View, classes []string, last stream.Time) {
	oldest := classes[0]
	for _, class := range classes {
		if view.Class(class).First < view.Class(oldest).First {
			oldest = class
		}
	}
	info := view.Class(oldest)
	if last >= info.First || info.Pruned != nil || !h.isNew(beforeHistory, "", 0) { // a pruned time is an error
		return
	}
	cure := "ask about a time from then on"
	if last >= -1 && last < clock.Day && info.First > 365*clock.Day {
		cure = "the time is in 1970, since a bare number is Unix seconds; write a year as 2024-01-01"
	}
	h.warn.About(fault.Outside, beforeHistory, "nothing was recorded that early: class %s begins at %s; %s",
		oldest, clock.Format(info.First, h.zone), cure)
}

func (h *Holes) afterLastCommit(view *db.View, classes []string, begin stream.Time) {
	dead := slices.DeleteFunc(classes, func(class string) bool {
		info := view.Class(class)
		return begin-info.Clock <= info.QuietLimit() || !isFedByGit(info)
	})
	if len(dead) == 0 || !h.isNew(afterHistory, "", 0) {
		return
	}
	last, others := view.Class(dead[0]).Clock, ""
	if len(dead) > 1 {
		others = fmt.Sprintf(" (and %d more)", len(dead)-1)
	}
	h.warn.About(fault.Outside, afterHistory, "class %s%s was last written at %s, %s before the time asked about, so its records only keep their last values; ask about an earlier time, or take in newer commits with noam-ingest --git",
		dead[0], others, h.format(last), clock.Describe(begin-last))
}

// isFedByGit reports whether the latest snapshot of a class was a git commit.
func isFedByGit(info *db.ClassInfo) bool {
	lastPoll, polled := info.Polls.Last()
	return info.Commits.Count > 0 && (!polled || info.Commits.Last > lastPoll)
}
