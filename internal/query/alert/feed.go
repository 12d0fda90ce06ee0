package alert

import (
	"encoding/json"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// unobservedPrefix starts the key of a feed's own alert. No class has such a name.
const unobservedPrefix = "@unobserved:"

// A feed is what has been told of a class's polls.
type feed struct {
	// Through is the class's clock at the last look.
	Through stream.Time `json:"through"`
	// Unobserved is the value of its alert, while that is firing.
	Unobserved string `json:"unobserved,omitempty"`
}

// watchFeed finds when a class went unobserved, and when it was polled again. That goes by the wall clock too, since no commit may come.
func (a *alerter) watchFeed(view *db.View, class string, now stream.Time, isFirst bool) error {
	info := view.Class(class)
	before, isKnown := a.Feeds[class]
	f := before
	if isFirst || f.Through > info.Clock {
		f.Through = info.Clock
	} else if !isKnown {
		f.Through = info.First
	}
	pauses, err := view.Pauses(class, a.source.Stale, f.Through, info.Clock)
	if err != nil {
		return err
	}
	isOngoing := false
	for _, pause := range pauses {
		if pause.To <= f.Through || pause.Stale > max(info.Clock, info.Polls.Present(now)) {
			continue
		}
		a.tellFeed(&f, class, &pause, pause.Stale)
		isOngoing = pause.To == stream.MaxTime
		if !isOngoing {
			a.tellFeed(&f, class, nil, pause.To)
		}
	}
	if !isOngoing {
		a.tellFeed(&f, class, nil, info.Clock)
	}
	f.Through = info.Clock
	a.Feeds[class], a.isChanged = f, a.isChanged || f != before || !isKnown
	return nil
}

// tellFeed notes that from t on a class is in a pause, or in none.
func (a *alerter) tellFeed(f *feed, class string, pause *ledger.Pause, t stream.Time) {
	switch isFiring := f.Unobserved != ""; {
	case pause != nil && !isFiring:
		f.Unobserved = fmt.Sprintf(`{"class":%q,"last_poll":%q}`, class, clock.Format(pause.From, a.source.Zone))
		a.found = append(a.found, change{firing, unobservedPrefix + class, t, json.RawMessage(f.Unobserved)})
	case pause == nil && isFiring:
		a.found = append(a.found, change{resolved, unobservedPrefix + class, t, json.RawMessage(f.Unobserved)})
		f.Unobserved = ""
	}
}
