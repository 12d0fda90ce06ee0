package nuplot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// An entry is a record that is live at the end of the stream, and has a number to draw.
type entry struct {
	key, label string // the label may be empty
	steps      []Step // for each path
	x          value.Value
	fields     []flow.Attr
}

// ofLastRecords chooses a figure by what the records are grouped by:
//
//	nothing, or text       a ranking
//	a number or a date     a fieldPlot
//	two things or more     a heatMap, with the last of them across
//
// Options.X names what goes across, which need not be one of those.
func (c *Collector) ofLastRecords(zone *time.Location, warn fault.Warn) (Figure, error) {
	entries, err := c.lastRecords(warn)
	if err != nil {
		return nil, err
	}
	caption := c.caption(c.period(zone))
	var groups []dimension
	if operator.IsFolded(c.begin) {
		groups = groupsOf(entries, c.names())
	}
	if c.options.X != "" {
		if !slices.ContainsFunc(entries, func(e entry) bool { return !e.x.IsMissing() }) {
			return nil, fmt.Errorf("nothing to draw: none of the last records has a value at %s; nu --last shows what they have", c.options.X)
		}
		groups = withLast(groups, c.options.X, entries)
	}
	if len(groups) > 1 {
		return newHeatMap(caption, c.names(), entries, groups, cmp.Or(c.options.Top, usualHeatRows)), nil
	}
	if len(groups) == 1 && (c.options.X != "" || c.options.Label == "") {
		// Text such as "2350" is more often an id than an amount, unless it was asked for.
		if p, ok := newFieldPlot(caption, c.names(), entries, groups[0], c.options.X != "", c.options.Top, zone); ok {
			return p, nil
		}
	}
	for i := 0; i < len(entries) && len(groups) == 1; i++ {
		entries[i].label = cmp.Or(entries[i].label, groups[0].label(groups[0].values[i]))
	}
	return newRanking(caption, c.names(), entries, cmp.Or(c.options.Top, usualBars)), nil
}

func (c *Collector) lastRecords(warn fault.Warn) (entries []entry, err error) {
	err = c.timeline.Settle(true, func(r *row, _ stream.Op) error {
		e := entry{key: r.Key, x: r.Cells[len(c.selectors)-1].Value, fields: r.Cells[len(c.selectors):]}
		for i, p := range c.paths {
			step, err := p.step(r.Key, r.Cells[i].Value)
			if err != nil {
				return err
			}
			e.steps = append(e.steps, step)
		}
		if c.options.Label != "" && !r.Cells[len(c.paths)].Value.IsMissing() {
			e.label = strings.TrimSpace(textOf(r.Cells[len(c.paths)].Value))
		}
		if slices.ContainsFunc(e.steps, func(s Step) bool { return !s.isGap() }) {
			entries = append(entries, e)
		}
		return nil
	})
	for _, p := range c.paths {
		err = cmp.Or(err, p.Check(warn))
	}
	if err == nil && len(entries) == 0 {
		return nil, c.nothingToDraw()
	}
	return entries, err
}

// period says which time the last records are about.
func (c *Collector) period(zone *time.Location) string {
	format := func(t stream.Time) string { return t.In(zone).Format(time.RFC3339) }
	switch {
	case c.hasSpans && c.hasMoved:
		return "the last span, from " + format(c.lastSpan)
	case c.hasSpans:
		return "from " + format(c.lastSpan) + " to " + format(c.timeline.Now)
	}
	return "at " + format(c.timeline.Now)
}

// withLast returns the groups with the one at a path last, or else that path alone.
func withLast(groups []dimension, path string, entries []entry) []dimension {
	i := slices.IndexFunc(groups, func(d dimension) bool { return d.name == path })
	x := dimension{name: path, isGroup: i >= 0}
	for _, e := range entries {
		x.values = append(x.values, e.x)
	}
	if i < 0 {
		return []dimension{x}
	}
	return append(slices.Delete(groups, i, i+1), x)
}

// byValue orders two records by each path in turn, from the largest, with no number last.
func byValue(a, b entry) int {
	return slices.CompareFunc(a.steps, b.steps, func(a, b Step) int { return cmp.Compare(b.Value, a.Value) })
}
