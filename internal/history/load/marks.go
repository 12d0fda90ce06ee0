package load

import (
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// takeMark keeps the unobserved time of a copied history. It reports whether a tick is only such a mark, and no poll.
// A live stream has a tick for each poll, from which that time follows again.
func (a *appender) takeMark(tick *stream.Event) bool {
	unobserved, isMark := tick.Unobserved()
	if !isMark || a.begin.Live() {
		return isMark && tick.Time != a.latestTime
	}
	usual, _ := stream.ParseSeconds(tick.Field("usual")) // 0 is unknown
	a.observe(tick.Time, unobserved, usual)
	return true
}

// observe begins a pause for each class that is unobserved from t on, and records those of the others, which end then.
func (a *appender) observe(t stream.Time, unobserved stream.Unobserved, usual stream.Time) {
	for name, class := range a.classes {
		pause, begun := a.pauses[name]
		if unobserved.Has(name) && !begun {
			a.pauses[name] = ledger.Pause{Stale: t, Usual: usual}
		} else if !unobserved.Has(name) && begun {
			class.Meta.Polls.Adopt(pause.Stale, t, pause.Usual)
			delete(a.pauses, name)
		}
	}
}
