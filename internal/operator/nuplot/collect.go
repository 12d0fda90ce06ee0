package nuplot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// largest is the greatest magnitude that is drawn. It leaves room for arithmetic on the axis.
const largest = 1e300

// How many records are drawn, unless Options.Top says otherwise. A heat map has room for the days of a month.
const usualLines, usualBars, usualHeatRows = 5, 20, 31

// Options say what a Collector gathers.
type Options struct {
	// Top is the number of records to draw, or 0 for what suits the figure.
	Top int
	// X, if not empty, is the path that takes the place of time. Only the last records are then drawn.
	X string
	// Title, if set, replaces the paths above the figure.
	Title *string
	// Label, if not empty, is the path whose value names a record in place of its key.
	Label string
	// Detail is the number of steps that the chart may hold before its lines are thinned.
	Detail int
}

// A Collector is a flow.Sink that gathers a Figure. Which records to draw is
// known only at the end, so every change waits on disk until then.
type Collector struct {
	begin    *stream.Event
	paths    []*path
	labeler  labeler
	options  Options
	timeline rows.Timeline[drawing]
	// selectors are the paths, the label and X, each if given.
	selectors []*record.Selector

	// lastSpan is the start of the latest span, if hasSpans. hasMoved is set by a line, before the end, that is later than the first.
	lastSpan           stream.Time
	hasSpans, hasMoved bool
}

// A path is one argument, with what the stream has shown of it.
type path struct {
	reduction.Input
	leaders leaders
	journal journal
	// hasHuge is set by a number beyond largest.
	hasHuge bool
}

// A drawing is what was last drawn of one record.
type drawing struct {
	steps []Step // for each path
	label string
}

// A row has a cell for each selector, and then the fields if its key ends with values.
type row = rows.Row[drawing]

// NewCollector returns a Collector that draws the given paths.
func NewCollector(paths []string, options Options) (c *Collector, err error) {
	if len(paths) > mostLines {
		return nil, fault.Usage("a chart tells at most %d paths apart", mostLines)
	}
	c = &Collector{options: options}
	others := slices.DeleteFunc([]string{options.Label, options.X}, func(text string) bool { return text == "" })
	if c.selectors, err = record.ParseSelectors(slices.Concat(paths, others)); err != nil {
		return nil, err
	}
	top := min(cmp.Or(options.Top, usualLines), mostLines/len(paths))
	for _, selector := range c.selectors[:len(paths)] {
		c.paths = append(c.paths, &path{Input: reduction.Input{Selector: selector, Takes: reduction.Numeric}, leaders: newLeaders(top)})
	}
	return c, nil
}

// Take implements flow.Sink.
func (c *Collector) Take(e *flow.Event) error {
	switch e.Op {
	case stream.Begin:
		c.begin = e.Line().Clone()
		if err := c.takeColumnNames(); err != nil {
			return err
		}
		c.timeline.Tracker = rows.NewTracker[drawing](rows.Columns{Paths: c.selectors, Fields: operator.IsFolded(c.begin)})
	case stream.Span:
		c.lastSpan, c.hasSpans = e.Time, true
	}
	c.hasMoved = c.hasMoved || e.Op != stream.End && e.Time > c.begin.Time
	if c.options.X != "" {
		return c.timeline.Follow(e, func(*row, stream.Op) error { return nil })
	}
	return c.timeline.Follow(e, c.draw)
}

// takeColumnNames reads an X of time or key as nu reads those columns: as the stream's own, unless that has fields in their place.
func (c *Collector) takeColumnNames() (err error) {
	last := len(c.selectors) - 1
	switch x := c.options.X; {
	case slices.Contains(operator.ListOf(c.begin, operator.ColumnsField), x):
	case x == "time":
		c.options.X, c.selectors = "", c.selectors[:last]
	case x == "key":
		c.selectors[last], err = record.ParseSelector("@key")
	}
	return err
}

// draw breaks a record's lines where it has gone, or nobody observes it.
func (c *Collector) draw(r *row, op stream.Op) (err error) {
	if r.State.steps == nil {
		r.State.steps = slices.Repeat([]Step{gap}, len(c.paths))
	}
	isShown := op != stream.Delete && c.timeline.IsObserved(r)
	for i, p := range c.paths {
		step, last := gap, &r.State.steps[i]
		if isShown {
			if step, err = p.step(r.Key, r.Cells[i].Value); err != nil {
				return err
			}
		}
		if step.sameValue(*last) {
			continue
		}
		if last.isGap() {
			p.leaders.count(r.Key)
		}
		step.Time = c.timeline.Now
		*last = step
		p.leaders.offer(r.Key, step.Value)
		if err := p.journal.add(r.Key, step); err != nil {
			return err
		}
	}
	if c.options.Label == "" {
		return nil
	}
	return c.labeler.note(r, r.Cells[len(c.paths)].Value)
}

// step returns one without a time, which is a gap where there is no number to draw.
func (p *path) step(key string, v value.Value) (Step, error) {
	if v.IsMissing() {
		return gap, nil
	}
	var it reduction.Item
	if err := p.Read(&it, v, key); err != nil || it.Kind != reduction.Numeric {
		return gap, err
	}
	n := it.Number
	step := Step{Value: n.Float64()}
	if math.Abs(step.Value) > largest { // as programs write for none
		p.hasHuge = true
		return gap, nil
	}
	if !n.FitsFloat() {
		step.Digits = n.String()
	}
	return step, nil
}

// Figure returns the figure of a stream that has ended.
func (c *Collector) Figure(zone *time.Location, warn fault.Warn) (Figure, error) {
	for _, e := range []*stream.Event{c.begin, {Op: stream.End}} {
		if err := c.timeline.Table.Watch().Check(e, warn); err != nil {
			return nil, err
		}
	}
	if c.options.X != "" || c.timeline.From == c.timeline.Now || c.hasSpans && !c.hasMoved {
		return c.ofLastRecords(zone, warn)
	}
	return c.chart(zone, warn)
}

func (c *Collector) names() (names []string) {
	for _, p := range c.paths {
		names = append(names, p.Text)
	}
	return names
}

// caption must wait until all steps have been read.
func (c *Collector) caption(notes ...string) Caption {
	caption := Caption{Title: strings.Join(c.names(), ", "), Notes: notes}
	if c.options.Title != nil {
		caption.Title = *c.options.Title
	}
	if slices.ContainsFunc(c.paths, func(p *path) bool { return p.hasHuge }) {
		caption.Notes = append(caption.Notes, fmt.Sprintf("left out: numbers beyond ±%g", largest))
	}
	return caption
}

func (c *Collector) nothingToDraw() error {
	return fmt.Errorf("nothing to draw: no record has a number at %s; nu in place of nu-plot shows what there is", strings.Join(c.names(), " or "))
}

func (c *Collector) chart(zone *time.Location, warn fault.Warn) (*Chart, error) {
	if top := c.options.Top; top*len(c.paths) > mostLines {
		return nil, fault.Usage("a chart holds 1 to %d lines, and this asks for %d for each of %s; change --top", mostLines, top, fault.Count(len(c.paths), "path"))
	}
	chart := &Chart{Caption: c.caption(), From: c.timeline.From, To: c.timeline.Now, Zone: zone}
	var keys []string
	for _, p := range c.paths {
		keys = append(keys, p.leaders.keys()...)
	}
	labels, err := c.labeler.of(keys)
	if err != nil {
		return nil, err
	}
	for _, p := range c.paths {
		if err := p.Check(warn); err != nil {
			return nil, err
		}
		lines, err := p.journal.lines(p.leaders.keys(), chart, c.options.Detail/max(1, len(keys)))
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			if line.Label = labels[line.Label]; len(c.paths) > 1 {
				line.Label += " " + p.Text
			}
			chart.Lines = append(chart.Lines, line)
		}
		if of := p.leaders.outOf(); of != "" {
			chart.Notes = append(chart.Notes, fmt.Sprintf("%s: the top %d of %s records, by peak", p.Text, len(lines), of))
		}
	}
	if len(chart.Lines) == 0 && len(c.timeline.Unobserved) > 0 {
		return nil, errors.New("nothing to draw: nobody polled these records in the window; tau --stale never holds their last values")
	}
	if len(chart.Lines) == 0 {
		return nil, c.nothingToDraw()
	}
	return chart, nil
}
