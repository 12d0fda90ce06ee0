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

// endObservation lets the copy go stale after the stream's end, as its source would.
func (a *appender) endObservation(end stream.Time) {
	for name, class := range a.classes {
		if pause, begun := a.pauses[name]; begun {
			class.Meta.Polls.Adopt(pause)
		} else if holds := stream.Time(a.holds[name]); holds > 0 {
			class.Meta.Polls.Adopt(ledger.Pause{From: end, Stale: end + holds, To: stream.MaxTime})
		}
	}
}

// observe begins a pause for each class that is unobserved from t on, and records those of the others, which end then.
func (a *appender) observe(t stream.Time, unobserved stream.Unobserved, usual stream.Time) {
	for name, class := range a.classes {
		pause, begun := a.pauses[name]
		if unobserved.Has(name) && !begun {
			a.pauses[name] = ledger.OngoingPause(t, stream.Time(a.holds[name]), usual)
		} else if !unobserved.Has(name) && begun {
			pause.To = t
			class.Meta.Polls.Adopt(pause)
			delete(a.pauses, name)
		}
	}
}
