// Package mu merges streams. Those that begin together are joined side by side,
// and the windows that this gives are joined end to end.
package mu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// Merge writes the one stream that the sources, in any order, make together.
func Merge(sources []Source, out flow.Sink) error {
	windows, err := open(sources)
	if err != nil {
		return err
	}
	begin := firstLine(windows)
	for _, in := range windows[len(windows)-1] {
		header.Join(begin, in.begin, header.Stopped)
	}
	if err := out.Take(flow.Keyless(begin)); err != nil {
		return err
	}
	var end *flow.Event
	if len(windows) == 1 {
		end, err = sideBySide(windows[0], out)
	} else {
		end, err = joinWindows(windows, out)
	}
	if err != nil {
		return err
	}
	return out.Take(end)
}

// joinWindows is sideBySide for several windows.
func joinWindows(windows [][]*input, out flow.Sink) (end *flow.Event, err error) {
	joined := newEndToEnd(out)
	for i, inputs := range windows {
		begin := inputs[0].begin.Time
		if i > 0 && begin != end.Time {
			return nil, notAdjacent(windows[i-1][0], end.Time, inputs[0])
		}
		joined.next(begin, i == 0, i == len(windows)-1)
		if end, err = sideBySide(inputs, joined); err != nil {
			return nil, err
		}
		if err := joined.finish(); err != nil {
			return nil, err
		}
	}
	return end, nil
}

// open groups the inputs by their windows, earliest first.
func open(sources []Source) (windows [][]*input, err error) {
	inputs := make([]*input, len(sources))
	for i, source := range sources {
		begin, err := source.next()
		if err != nil {
			return nil, err
		}
		inputs[i] = &input{Source: source, begin: begin.Line().Clone()}
	}
	slices.SortStableFunc(inputs, func(a, b *input) int { return cmp.Compare(a.begin.Time, b.begin.Time) })
	last := inputs[len(inputs)-1]
	for i, in := range inputs {
		if in.begin.Live() && in.begin.Time < last.begin.Time {
			return nil, fmt.Errorf("%s is live, so it has no end for %s to follow; give live streams the same FROM", in.name, last.name)
		}
		if i == 0 || in.begin.Time > inputs[i-1].begin.Time {
			windows = append(windows, nil)
		}
		windows[len(windows)-1] = append(windows[len(windows)-1], in)
	}
	return windows, nil
}

func isLive(inputs []*input) bool {
	return slices.ContainsFunc(inputs, func(in *input) bool { return in.begin.Live() })
}

func firstLine(windows [][]*input) *stream.Event {
	begin := windows[0][0].begin.Clone()
	if !begin.Live() && isLive(windows[len(windows)-1]) {
		begin.Extra = slices.DeleteFunc(begin.Extra, func(field stream.Attr) bool { return field.Name == "live" })
		begin.Extra = append(begin.Extra, stream.NewBegin(0, "", true).Extra...)
	}
	var classes, unrepeated []string
	for _, in := range slices.Concat(windows...) {
		more, paths := operator.ListOf(in.begin, header.Events), operator.ListOf(in.begin, header.Unrepeated)
		if classes == nil {
			unrepeated = paths
		} else if more != nil {
			unrepeated = slices.DeleteFunc(unrepeated, func(path string) bool { return !slices.Contains(paths, path) })
		}
		classes = slices.Compact(slices.Sorted(slices.Values(append(classes, more...))))
	}
	return operator.WithList(operator.WithList(begin, header.Events, classes), header.Unrepeated, unrepeated)
}

func notAdjacent(earlier *input, end stream.Time, later *input) error {
	problem := "leave a gap"
	if later.begin.Time < end {
		problem = "overlap"
	}
	return fmt.Errorf("the windows %s: %s runs from %v to %v, and %s begins at %v; give tau the same FROM and TO for both, or start one where the other ends",
		problem, earlier.name, earlier.begin.Time, end, later.name, later.begin.Time)
}
