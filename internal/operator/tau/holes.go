package tau

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// Holes tells, once each, of the times in a history that only look steady.
type Holes struct {
	zone *time.Location
	warn fault.Warn
	told map[string]bool
}

// NewHoles returns a Holes that prints times in zone.
func NewHoles(zone *time.Location, warn fault.Warn) *Holes {
	return &Holes{zone, warn, map[string]bool{}}
}

// Warn tells of a class's damage and silences from begin to end.
func (h *Holes) Warn(class string, info *db.ClassInfo, begin, end stream.Time) {
	for _, gap := range info.Gaps {
		if gap.From <= end && begin <= gap.To && h.isNew("gap", class, gap.From) {
			h.warn.Printf("class %s lost its changes from %s to %s to damage, so answers for that time may be stale",
				class, h.format(gap.From), h.format(min(gap.To, info.Clock)))
		}
	}
	h.silences(class, info, begin, end)
}

func (h *Holes) format(t stream.Time) string { return clock.Format(t-t%stream.Second, h.zone) }

func (h *Holes) isNew(kind, class string, from stream.Time) bool {
	id := fmt.Sprint(kind, class, from)
	defer func() { h.told[id] = true }()
	return !h.told[id]
}

func (h *Holes) silences(class string, info *db.ClassInfo, begin, end stream.Time) {
	until := min(end, max(clock.Now(), info.Clock))
	if lastPoll, _ := info.Polls.Last(); info.Commits.Count > 0 && info.Commits.Last > lastPoll {
		until = lastPoll // git commits have taken over from the polls
	}
	var silences []ledger.Silence
	for _, silence := range info.Polls.Until(until) {
		// The start of a silence is no different from the wait for any poll.
		inside := silence.From+2*silence.Usual < end && (begin < silence.To || silence.To > info.Clock)
		if inside && h.isNew("silence", class, silence.From) {
			silences = append(silences, silence)
		}
	}
	if len(silences) == 0 {
		return
	}
	longest := slices.MaxFunc(silences, func(a, b ledger.Silence) int { return cmp.Compare(a.To-a.From, b.To-b.From) })
	others := ""
	if len(silences) > 1 {
		others = fmt.Sprintf(" (and %s)", fault.Count(len(silences)-1, "shorter silence"))
	}
	// The tasks of a split query see one silence end at different times, and the subject makes theirs one warning.
	h.warn.About(fault.Notice, fmt.Sprint(class, " ", longest.From), "class %s was not polled for %s, from %s to %s%s; it usually is every %s",
		class, clock.Describe(longest.To-longest.From), h.format(longest.From), h.format(longest.To), others, clock.Describe(longest.Usual))
}
