package plan

import (
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// ByTime splits p into tasks that each take a stretch of the window. There are
// fewer than parts of them if the window has too few spans.
func ByTime(p Pipeline, w Window, parts int) (Plan, error) {
	plan, n := Plan{By: "time"}, 1
	for ; n < len(p) && p[n].Name != "nu"; n++ {
		if plan.Reason = needsWholeWindow(p[:n], p[n]); plan.Reason != "" {
			break
		}
	}
	task := slices.Clone(p[:n])
	plan.Rest = p[n:]
	spans := grid{origin: w.Begin, length: clock.Duration{Fixed: stream.Second}, zone: time.UTC}
	phi := slices.IndexFunc(task, func(s Stage) bool { return s.Name == "phi" })
	if phi >= 0 {
		var err error
		if spans, err = spansOf(task[phi], task[0], w.Begin); err != nil {
			return plan, err
		}
	}
	from := w.Begin
	for _, cut := range spans.cuts(w, parts) {
		plan.Tasks = append(plan.Tasks, Task{Pipeline: over(task, from, cut, false)})
		if from = cut; phi >= 0 {
			task[phi] = task[phi].Without("align") // a cut is on a boundary, round or not
		}
	}
	plan.Tasks = append(plan.Tasks, Task{Pipeline: over(task, from, w.End, w.Inclusive)})
	return plan, nil
}

// needsWholeWindow says why a stage cannot run on a stretch of time after the given ones, or returns "".
func needsWholeWindow(before Pipeline, s Stage) string {
	switch {
	case s.Name == "sigma" && s.Has("static", "always", "ever"):
		return "sigma --" + s.Flags[0].Name + " judges a record by other times"
	case s.Name != "phi":
		return ""
	case len(s.Args) == 0 || s.Args[0] == "all":
		return "phi all has one span"
	case slices.ContainsFunc(before, func(s Stage) bool { return s.Name == "phi" }):
		return "the first phi writes no checkpoint for a second to start from"
	case slices.ContainsFunc(before, isWholeSummary) && slices.ContainsFunc(s.Args[1:], looksBack):
		return "a summary of no records has no checkpoint for INC or RATE to start from"
	}
	return ""
}

// isWholeSummary reports whether a stage writes a record even when it reads none.
func isWholeSummary(s Stage) bool { return s.Name == "psi" && !s.Has("by", "partial") }

// WritesUnprompted reports whether p may write a record even when tau writes none.
func (p Pipeline) WritesUnprompted() bool { return slices.ContainsFunc(p, isWholeSummary) }

func looksBack(arg string) bool {
	name := reduction.ParseFunc(arg[strings.LastIndexByte(arg, ',')+1:]).Name
	return name == "INC" || name == "RATE"
}

// A grid is the times at which a window may be cut.
type grid struct {
	origin stream.Time
	length clock.Duration
	zone   *time.Location
}

func spansOf(phi, tau Stage, begin stream.Time) (g grid, err error) {
	inherited, err := zoneOf(tau.Value("tz"))
	if err != nil {
		return g, err
	}
	if g.zone, err = zoneOf(phi.Value("tz"), clock.ZoneName(inherited)); err != nil {
		return g, err
	}
	if g.length, err = clock.ParseDuration(phi.Args[0]); err != nil {
		return g, err
	}
	if g.origin = begin; phi.Has("align") {
		g.origin = g.length.Align(begin, g.zone)
	}
	return g, nil
}

func (g grid) at(n int) stream.Time { return g.length.Add(g.origin, n, g.zone) }

// index returns the number of the first boundary at or after t.
func (g grid) index(t stream.Time) int {
	limit := 1
	for g.at(limit) < min(t, stream.MaxTime) {
		limit *= 2
	}
	return sort.Search(limit, func(n int) bool { return g.at(n) >= t })
}

// cuts returns the boundaries that share out evenly the part of w that has history.
func (g grid) cuts(w Window, parts int) (cuts []stream.Time) {
	first := g.index(min(max(w.Begin, w.First), w.End)+1) - 1
	spans := g.index(min(w.End, w.Last+1)) - first
	next := g.index(w.End + 1)
	for i := parts - 1; i > 0; i-- {
		n := first + spans/parts*i + spans%parts*i/parts
		if t := g.at(n); first < n && n < next && w.Begin < t && t < w.End && g.restartsAt(n, next) {
			cuts, next = append(cuts, t), n
		}
	}
	slices.Reverse(cuts)
	return cuts
}

// restartsAt reports whether a phi that begins at boundary n finds the same
// boundaries, up to last. Months from the 31st do not, if it begins on a 28th.
func (g grid) restartsAt(n, last int) bool {
	if g.length.Months == 0 && g.length.Days == 0 {
		return true
	}
	restarted := grid{g.at(n), g.length, g.zone}
	for k := n; k <= last; k++ {
		if restarted.at(k-n) != g.at(k) {
			return false
		}
	}
	return true
}
