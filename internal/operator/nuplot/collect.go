package nuplot

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// largest is the greatest magnitude that is drawn. It leaves room for arithmetic on the axis.
const largest = 1e300

// Options say what a Collector gathers.
type Options struct {
	// Top is the number of records to draw for each path.
	Top int
	// Label, if not empty, is the path whose value names a record in place of its key.
	Label string
	// Detail is the number of steps that the chart may hold before its lines are thinned.
	Detail int
}

// A Collector is a stream.Sink that gathers a Chart. Which records to draw is
// known only at the end, so every change waits on disk until then.
type Collector struct {
	begin   *stream.Event
	paths   []*path
	labeler labeler
	watch   *record.Watch
	options Options

	instants record.Instants
	rows     map[string]*row
	changed  []*row
	from, to stream.Time
}

// A path is one argument, with what the stream has shown of it.
type path struct {
	reduction.Input
	leaders leaders
	journal journal
}

// A row follows one key.
type row struct {
	record.Record
	live, changed bool
	drawn         []Step // for each path, as of the last instant
	label         string
}

// NewCollector returns a Collector that draws the given paths.
func NewCollector(paths []string, options Options) (c *Collector, err error) {
	c = &Collector{rows: map[string]*row{}, options: options}
	var selectors []*record.Selector
	for _, text := range paths {
		selector, err := record.ParseSelector(text)
		if err != nil {
			return nil, err
		}
		selectors = append(selectors, selector)
		c.paths = append(c.paths, &path{Input: reduction.Input{Selector: selector, Takes: reduction.Numeric}, leaders: newLeaders(options.Top)})
	}
	if options.Label != "" {
		if c.labeler.selector, err = record.ParseSelector(options.Label); err != nil {
			return nil, err
		}
		selectors = append(selectors, c.labeler.selector)
	}
	c.watch = record.NewWatch(selectors...)
	return c, nil
}

func (c *Collector) Write(e *stream.Event) error {
	if err := c.instants.Next(e, c.finishInstant); err != nil {
		return err
	}
	if c.to = e.Time; e.Op == stream.Begin {
		c.from, c.begin = e.Time, e.Clone()
	}
	if !e.Op.HasKey() {
		return nil
	}
	if e = c.watch.Narrow(e); e == nil {
		return nil
	}
	r := c.rows[e.Key]
	if !e.Op.IsWhole() && (r == nil || !r.live) {
		return nil
	}
	if r == nil {
		r = &row{Record: record.Record{Key: e.Key}}
		for range c.paths {
			r.drawn = append(r.drawn, gap)
		}
		c.rows[e.Key] = r
	}
	if r.live = e.Op != stream.Delete; r.live {
		r.Apply(e)
	}
	if !r.changed {
		r.changed, c.changed = true, append(c.changed, r)
	}
	return nil
}

// finishInstant reads whole instants only, so that a value that never held is never drawn.
func (c *Collector) finishInstant() error {
	for _, r := range c.changed {
		for i, p := range c.paths {
			step, err := p.read(r)
			if err != nil {
				return err
			}
			if step.sameValue(r.drawn[i]) {
				continue
			}
			if r.drawn[i].isGap() {
				p.leaders.count(r.Key)
			}
			step.Time = c.instants.Time
			r.drawn[i] = step
			p.leaders.offer(r.Key, step.Value)
			if err := p.journal.add(r.Key, step); err != nil {
				return err
			}
		}
		if err := c.labeler.note(r); err != nil {
			return err
		}
		if r.changed = false; !r.live {
			delete(c.rows, r.Key)
		}
	}
	c.changed = c.changed[:0]
	return nil
}

// read returns a step without a time, which is a gap where there is no number to draw.
func (p *path) read(r *row) (Step, error) {
	if !r.live {
		return gap, nil
	}
	v, err := p.Selector.Read(&r.Record)
	if err != nil || value.IsMissing(v) {
		return gap, err
	}
	var it reduction.Item
	if err := p.Read(&it, value.Of(v), r.Key); err != nil || it.Kind != reduction.Numeric {
		return gap, err
	}
	n := it.Number
	step := Step{Value: n.Float64()}
	if math.Abs(step.Value) > largest { // as programs write for none
		return gap, nil
	}
	if !n.FitsFloat() {
		step.Digits = n.String()
	}
	return step, nil
}

// Chart returns the chart of a stream that has ended.
func (c *Collector) Chart(zone *time.Location, warn fault.Warn) (*Chart, error) {
	for _, e := range []*stream.Event{c.begin, {Op: stream.End}} {
		if err := c.watch.Check(e, warn); err != nil {
			return nil, err
		}
	}
	if c.from == c.to {
		return nil, errors.New("the stream covers a single moment, and a chart needs a span of time, as in: tau now-1d | nu-plot …")
	}
	chart := &Chart{From: c.from, To: c.to, Zone: zone}
	var names, keys []string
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
		names = append(names, p.Text)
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
	if len(chart.Lines) == 0 {
		return nil, fmt.Errorf("nothing to draw: no record has a number at %s; nu in place of nu-plot shows what there is", strings.Join(names, " or "))
	}
	chart.Title = strings.Join(names, ", ")
	return chart, nil
}
