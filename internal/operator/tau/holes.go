package tau

import (
	"fmt"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// Holes tells, once each, of the times in a history that only look steady.
type Holes struct {
	zone  *time.Location
	stale stream.Time
	warn  fault.Warn
	told  map[string]bool
}

// NewHoles returns a Holes that prints times in zone. stale is as in a Query.
func NewHoles(zone *time.Location, stale stream.Time, warn fault.Warn) *Holes {
	return &Holes{zone, stale, warn, map[string]bool{}}
}

// Warn tells how old a class's state at a time is, if the class was then unobserved, and of damage to it.
func (h *Holes) Warn(view *db.View, class string, t stream.Time) error {
	info := view.Class(class)
	t = min(t, max(clock.Now(), info.Clock))
	h.warnOfDamage(class, info, t, t)
	pause, err := h.pauseAt(view, class, t)
	if pause != nil && h.isNew("pause", class, pause.From) {
		last := pause.From
		h.warn.About(fault.Notice, fmt.Sprint(class, " ", last), "class %s was last polled at %s, so its state at %s is %s old",
			class, h.format(last), h.format(t), clock.Describe(t-last))
	}
	return err
}

// warnOfUnobserved tells if a whole window lies in a pause of a class, and so has no results for it.
func (h *Holes) warnOfUnobserved(view *db.View, class string, begin, last stream.Time) error {
	pause, err := h.pauseAt(view, class, begin)
	if pause != nil && pause.Has(last) {
		h.warn.About(fault.Outside, class, "class %s is unobserved in all of this window, since it was last polled at %s; ask about another time, or let its values hold with --stale never",
			class, h.format(pause.From))
	}
	return err
}

// pauseAt returns the pause that leaves a class unobserved at t, or nil.
func (h *Holes) pauseAt(view *db.View, class string, t stream.Time) (*ledger.Pause, error) {
	pauses, err := view.Pauses(class, h.stale, t, t)
	for _, p := range pauses {
		if p.Has(t) {
			return &p, nil
		}
	}
	return nil, err
}

func (h *Holes) warnOfDamage(class string, info *db.ClassInfo, begin, end stream.Time) {
	for _, gap := range info.Gaps {
		if gap.From <= end && begin <= gap.To && h.isNew("gap", class, gap.From) {
			h.warn.Printf("class %s lost its changes from %s to %s to damage, so answers for that time may be stale",
				class, h.format(gap.From), h.format(min(gap.To, info.Clock)))
		}
	}
}

func (h *Holes) format(t stream.Time) string { return clock.Format(t-t%stream.Second, h.zone) }

func (h *Holes) isNew(kind, class string, from stream.Time) bool {
	id := fmt.Sprint(kind, class, from)
	defer func() { h.told[id] = true }()
	return !h.told[id]
}
