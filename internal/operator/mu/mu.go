// Package mu merges streams. Those that begin together are joined side by side,
// and the windows that this gives are joined end to end.
package mu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/lookahead"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// An input is a stream whose begin line has been read.
type input struct {
	lookahead.Reader
	begin *stream.Event
	// observation is that of its last mark.
	observation operator.Observation
	// waiting is set while another input must delete a key before this one can create it.
	waiting bool
}

// Merge writes the one stream that the readers, in any order, make together.
func Merge(readers []*stream.Reader, out stream.Sink) error {
	windows, err := open(readers)
	if err != nil {
		return err
	}
	if err := out.Write(firstLine(windows)); err != nil {
		return err
	}
	joined := newEndToEnd(out)
	var end *stream.Event
	for i, inputs := range windows {
		begin := inputs[0].begin.Time
		if i > 0 && begin != end.Time {
			return notAdjacent(windows[i-1][0], end.Time, inputs[0])
		}
		joined.next(begin, i == 0, i == len(windows)-1)
		if end, err = sideBySide(inputs, joined); err != nil {
			return err
		}
		if err := joined.finish(); err != nil {
			return err
		}
	}
	return out.Write(end)
}

// open groups the inputs by their windows, earliest first.
func open(readers []*stream.Reader) (windows [][]*input, err error) {
	inputs := make([]*input, len(readers))
	for i, reader := range readers {
		begin, err := reader.Next()
		if err != nil {
			return nil, err
		}
		inputs[i] = &input{Reader: lookahead.Reader{Reader: reader}, begin: begin.Clone()}
	}
	slices.SortStableFunc(inputs, func(a, b *input) int { return cmp.Compare(a.begin.Time, b.begin.Time) })
	last := inputs[len(inputs)-1]
	for i, in := range inputs {
		if in.begin.Live() && in.begin.Time < last.begin.Time {
			return nil, fmt.Errorf("%s is live, so it has no end for %s to follow; give live streams the same FROM", in.Name, last.Name)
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
	return begin
}

func notAdjacent(earlier *input, end stream.Time, later *input) error {
	problem := "leave a gap"
	if later.begin.Time < end {
		problem = "overlap"
	}
	return fmt.Errorf("the windows %s: %s runs from %v to %v, and %s begins at %v; give tau the same FROM and TO for both, or start one where the other ends",
		problem, earlier.Name, earlier.begin.Time, end, later.Name, later.begin.Time)
}
