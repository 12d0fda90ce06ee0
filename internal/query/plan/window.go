package plan

import (
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

// A Window is the times of a query, settled once so that all its tasks agree on
// them, whatever is committed meanwhile.
type Window struct {
	// Begin and End are the times of those lines, and Inclusive is set when the deltas at End are in.
	Begin, End stream.Time
	Inclusive  bool
	// First and Last bound the whole history.
	First, Last stream.Time
}

// Union returns the window of a query over two sets of records.
func (w Window) Union(other Window) Window {
	if other.End > w.End {
		w.End, w.Inclusive = other.End, other.Inclusive
	} else if other.End == w.End {
		w.Inclusive = w.Inclusive && other.Inclusive
	}
	w.Begin, w.First, w.Last = min(w.Begin, other.Begin), min(w.First, other.First), max(w.Last, other.Last)
	return w
}

// Pin returns tau with its times spelled in UTC, so that now is one moment everywhere.
func Pin(call operator.Call, now stream.Time) (operator.Call, error) {
	q, err := tau.QueryOf(call, now)
	if err != nil {
		return call, err
	}
	if q.At != nil {
		return call.Without("at").With("at", q.At.String()), nil
	}
	call.Args = nil
	for _, t := range []*stream.Time{q.From, q.To} {
		if t != nil {
			call.Args = append(call.Args, t.String())
		}
	}
	return call, nil
}
