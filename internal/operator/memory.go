package operator

import (
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// Memory tells how an operator's output depends on the past, so that a query can be taken up
// in the middle of a history. With the zero value, it may depend on all of the window.
type Memory struct {
	// IsBounded is set if the output from some time on needs only the input from then on, and
	// that of Lengths before it, unless it calls Env.Recall. The output may also lag as far behind the input.
	IsBounded bool
	Lengths   []clock.Duration
	// Grid, if set, returns the starts of its spans, for a stream with this begin line.
	Grid func(begin *stream.Event) (Grid, error)

	// WaitsForEnd is set if it has no results until the window ends.
	WaitsForEnd bool
	// OnlyAdds is set if it never changes or deletes a result.
	OnlyAdds bool
	// CountsTicks is set if a tick can change its results, although no record has changed.
	CountsTicks bool
}

// JustBefore is among the Lengths of an operator that compares an instant with the one before.
var JustBefore = clock.Duration{Fixed: 1}
