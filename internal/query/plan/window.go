package plan

import (
	"os"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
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

// zoneOf returns the first zone that is named, or else the environment's.
func zoneOf(names ...string) (*time.Location, error) {
	for _, name := range append(names, os.Getenv("DELTAPIPE_TZ")) {
		if name != "" {
			zone, err := clock.Zone(name)
			if err != nil {
				return nil, fault.WithStatus(fault.StatusUsage, err)
			}
			return zone, nil
		}
	}
	return time.UTC, nil
}

func queryOf(stage Stage, now stream.Time) (q tau.Query, err error) {
	q = tau.Query{Dir: stage.Value("db"), Now: now}
	switch q.Zone, err = zoneOf(stage.Value("tz")); {
	case err != nil:
		return q, err
	case len(stage.Args) > 2 || len(stage.Args) > 0 && stage.Has("at"):
		return q, fault.Usage("tau takes FROM and TO, or --at; quote a time that holds a space")
	case stage.Has("at"):
		at, err := clock.Parse(stage.Value("at"), q.Zone, now)
		q.At = &at
		return q, err
	}
	return q, q.ParseTimes(stage.Args)
}

// Pin returns tau with its times spelled in UTC, so that now is one moment everywhere.
func Pin(stage Stage, now stream.Time) (Stage, error) {
	q, err := queryOf(stage, now)
	if err != nil {
		return stage, err
	}
	if q.At != nil {
		return stage.Without("at").With("at", q.At.String()), nil
	}
	stage.Args = nil
	for _, t := range []*stream.Time{q.From, q.To} {
		if t != nil {
			stage.Args = append(stage.Args, t.String())
		}
	}
	return stage, nil
}
