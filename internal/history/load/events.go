package load

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/stream"
)

// noteEvents keeps, for each class that events have fed, the paths at which the stream may hide one from one time through another.
func (a *appender) noteEvents(from, through stream.Time) {
	shown := header.Texts(a.begin.Field(header.Unrepeated))
	isFollowed := slices.Contains(shown, header.AsFollowed)
	for name, class := range a.classes {
		if !slices.Contains(a.eventClasses, name) {
			continue
		}
		if isFollowed {
			shown = a.followed[name].Unrepeated
		}
		class.Meta.RepeatAllBut(shown, from, through)
	}
}

// noteState keeps a value from before the stream, which the copy has as a change, from counting as an event.
func (a *appender) noteState(class *ledger.Class, t stream.Time) {
	if slices.Contains(a.eventClasses, class.Name) {
		class.Meta.RepeatAllBut(nil, t, t)
	}
}
