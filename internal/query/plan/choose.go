package plan

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/query/catalog"
)

// A Split makes tasks of a pipeline: ByTime, ByKey or Best.
type Split func(p Pipeline, w Window, parts int) (Plan, error)

// Best splits by time, where each task reads only its own part of the log, unless
// only a split by key lets several tasks reduce their streams, as with phi all.
func Best(p Pipeline, w Window, parts int) (Plan, error) {
	byTime, err := ByTime(p, w, parts)
	if err != nil || len(byTime.Tasks) > 1 && byTime.Reduces() || p.showsOrder() {
		return byTime, err
	}
	if byKey, err := ByKey(p, w, parts); err == nil && byKey.Reduces() && !p[0].Has("at") {
		return byKey, nil
	}
	return byTime, nil
}

// Reduces reports whether the tasks write far less than they read.
func (p Plan) Reduces() bool { return p.Tasks[0].Pipeline.reduces() }

func (p Pipeline) reduces() bool {
	return slices.ContainsFunc(p, func(call operator.Call) bool { return traitsOf(call).Reduces })
}

func (p Pipeline) showsOrder() bool {
	return slices.ContainsFunc(p, func(call operator.Call) bool { return traitsOf(call).ShowsOrder })
}

// GainsBySplitting reports whether some split may pay, and print the very same bytes.
func (p Pipeline) GainsBySplitting() bool {
	last, _ := catalog.Find(p[len(p)-1].Name)
	return p.reduces() && !p.showsOrder() && last.Role == operator.Printer
}
