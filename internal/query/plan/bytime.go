package plan

import (
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// ByTime splits p into tasks that each take a stretch of the window. There are
// fewer than parts of them if the window has too few spans.
func ByTime(p Pipeline, w Window, parts int) (Plan, error) {
	plan, n := Plan{By: "time"}, 1
	var spans *operator.Spans
	reducer := 0 // the call that has those spans
	for ; n < len(p); n++ {
		traits := traitsOf(p[n])
		if plan.Reason = whyNotByTime(traits, spans != nil); !traits.ByTime || plan.Reason != "" {
			break
		}
		if traits.Spans != nil {
			spans, reducer = traits.Spans, n
		}
	}
	task := slices.Clone(p[:n])
	plan.Rest = p[n:]
	boundaries, err := gridOf(spans, p[0], w.Begin)
	if err != nil {
		return plan, err
	}
	from := w.Begin
	for _, cut := range boundaries.cuts(w, parts) {
		plan.Tasks = append(plan.Tasks, Task{Pipeline: over(task, from, cut, false), Rest: plan.Rest})
		if from = cut; spans != nil {
			task[reducer] = spans.Resumed
		}
	}
	plan.Tasks = append(plan.Tasks, Task{Pipeline: over(task, from, w.End, w.Inclusive), Rest: plan.Rest})
	return plan, nil
}

// whyNotByTime also covers an operator that could run on a stretch of time, but not after the given ones.
func whyNotByTime(traits operator.Traits, afterSpans bool) string {
	if traits.Spans != nil && afterSpans {
		return "the first phi writes no checkpoint for a second to start from"
	}
	return traits.WhyNotByTime
}

// A grid is the times at which a window may be cut.
type grid struct{ operator.Grid }

// gridOf allows a cut at any second if there are no spans.
func gridOf(spans *operator.Spans, source operator.Call, begin stream.Time) (g grid, err error) {
	if spans == nil {
		return grid{operator.Grid{Origin: begin, Length: clock.Duration{Fixed: stream.Second}, Zone: time.UTC}}, nil
	}
	zone, err := clock.ChooseZone(source.Value("tz"), "")
	if err != nil {
		return g, err
	}
	g.Grid, err = spans.Grid(stream.NewBegin(begin, clock.ZoneName(zone), false))
	return g, err
}

// cuts returns the boundaries that share out evenly the part of w that has history.
func (g grid) cuts(w Window, parts int) (cuts []stream.Time) {
	first := g.Index(min(max(w.Begin, w.First), w.End)+1) - 1
	spans := g.Index(min(w.End, w.Last+1)) - first
	next := g.Index(w.End + 1)
	for i := parts - 1; i > 0; i-- {
		n := first + spans/parts*i + spans%parts*i/parts
		if t := g.At(n); first < n && n < next && w.Begin < t && t < w.End && g.restartsAt(n, next) {
			cuts, next = append(cuts, t), n
		}
	}
	slices.Reverse(cuts)
	return cuts
}

// restartsAt reports whether an operator that begins at boundary n finds the same
// boundaries, up to last. Months from the 31st do not, if it begins on a 28th.
func (g grid) restartsAt(n, last int) bool {
	if g.Length.Months == 0 && g.Length.Days == 0 {
		return true
	}
	restarted := operator.Grid{Origin: g.At(n), Length: g.Length, Zone: g.Zone}
	for k := n; k <= last; k++ {
		if restarted.At(k-n) != g.At(k) {
			return false
		}
	}
	return true
}
