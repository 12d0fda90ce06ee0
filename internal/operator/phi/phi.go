// Package phi reduces each record over spans of time.
//
// Time is cut into pieces, and each record has a tally of the current one. As a
// rule a piece is a span. With --every or --fold a span has several, which wait
// in queues until it ends, so a delta costs the same however many spans hold it.
package phi

import (
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/trail"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are phi's arguments and flags.
type Options struct {
	// Duration is the length of a span, or "all".
	Duration string
	// Args are each PATH,FUNC.
	Args         []string
	Align, Whole bool
	// Every, if set, is the time between the starts of spans. It implies Whole.
	Every string
	// Fold holds lists of calendar fields, such as "weekday,hour".
	Fold []string
	// Zone returns the zone whose calendar the spans follow.
	Zone func(begin *stream.Event) (*time.Location, error)
}

type reducer struct {
	options Options
	sources []*source
	watch   *record.Watch
	columns *record.Columns
	warn    fault.Warn

	stepLength clock.Duration // zero for one span
	overlap    int            // the steps in a span
	foldPaths  []stream.Path
	// restless is set if even a quiet record's results differ from span to span.
	restless bool

	timeline
	// past holds the finished steps of the open spans, if they use lanes.
	past []pastStep
	// slotTimes is how long each slot has lasted in the oldest open span, and stepTimes in the current step.
	slotTimes, stepTimes map[slot]stream.Time
	// heldBegin is the output's begin line, until the first span's start is reached.
	heldBegin *stream.Event
	// nextStart is the start of the first span that is still to be written.
	nextStart stream.Time
	wroteSpan bool
	live      bool

	joined   trail.Update
	instants record.Instants
	// resampling is set during an input instant that has a span line.
	resampling, sawSpan bool

	tracks record.Index[track]
	// active holds the tracks whose result may differ from their last one.
	active []*track
	results
}

type pastStep struct {
	stretch
	slotTimes map[slot]stream.Time
}

// New returns the operator.
func New(options Options, out stream.Sink, warn fault.Warn) (stream.Sink, error) {
	return newReducer(options, out, warn)
}

func newReducer(options Options, out stream.Sink, warn fault.Warn) (o *reducer, err error) {
	options.Whole = options.Whole || options.Every != ""
	o = &reducer{options: options, warn: warn}
	o.out, o.mirror = out, record.NewMirror(out)
	if o.stepLength, o.overlap, err = parseSpans(options); err != nil {
		return nil, err
	}
	if o.fold, err = parseFold(options.Fold); err != nil {
		return nil, err
	}
	if o.fold != nil {
		o.foldPaths, o.restless = o.fold.paths(), true
		o.slotTimes, o.stepTimes = map[slot]stream.Time{}, map[slot]stream.Time{}
	}
	sources, err := reduction.Parse(options.Args, checkFunc)
	if err != nil {
		return nil, err
	}
	for _, s := range sources {
		o.sources, o.restless = append(o.sources, newSource(s)), o.restless || s.Uses("ARGMIN", "ARGMAX")
	}
	o.outcomes = make([]outcome, len(sources))
	o.watch = record.NewWatch(reduction.Selectors(sources)...)
	o.columns = record.NewColumns(o.watch)
	return o, reduction.CheckOverlap(sources, o.foldPaths...)
}

func (o *reducer) usesLanes() bool { return o.overlap > 1 || o.fold != nil }

func (o *reducer) Write(e *stream.Event) error {
	if err := o.instants.Next(e, o.finishInstant); err != nil {
		return err
	}
	if err := o.watch.Check(e, o.warn); err != nil {
		return err
	}
	if e.Op == stream.Begin {
		return o.begin(e)
	}
	if o.step.isOver(e) {
		if err := o.checkCount(e.Time); err != nil {
			return err
		}
	}
	for o.piece.isOver(e) {
		if err := o.finishPiece(o.piece.end, o.piece.end == o.step.end); err != nil {
			return err
		}
		o.next()
	}
	switch {
	case e.Op.HasKey():
		return o.take(e)
	case e.Op == stream.Span:
		o.resampling, o.sawSpan = true, true
	case e.Op == stream.End:
		return o.end(e)
	}
	return nil
}

func (o *reducer) begin(e *stream.Event) error {
	grid, err := o.gridFor(e)
	if err != nil {
		return err
	}
	o.timeline.begin(e.Time, grid)
	o.heldBegin, o.live = e.Clone(), e.Live()
	if name := clock.ZoneName(grid.Zone); name != e.Zone() {
		extra := slices.DeleteFunc(o.heldBegin.Extra, func(field stream.Attr) bool { return field.Name == "tz" })
		o.heldBegin.Extra = append(stream.NewBegin(0, grid.Zone.String(), false).Extra, extra...)
	}
	o.fold.mark(o.heldBegin)
	if o.options.Whole && o.step.known != o.step.start {
		return nil
	}
	return o.writeBegin(o.step.start)
}

// writeBegin starts the output. With --whole it covers only the spans that are
// written, or a later operator would take the time around them for data.
func (o *reducer) writeBegin(t stream.Time) error {
	begin := o.heldBegin
	begin.Time, o.nextStart, o.heldBegin = t, t, nil
	return o.out.Write(begin)
}

func (o *reducer) end(e *stream.Event) error {
	if err := o.finishPiece(e.Time, true); err != nil {
		return err
	}
	if o.report(); o.options.Whole {
		e = e.Clone()
		e.Time = o.nextStart
	}
	return o.out.Write(e)
}

// finishPiece ends the current piece at the given time, and with it perhaps a step and a span.
func (o *reducer) finishPiece(end stream.Time, endsStep bool) error {
	if o.fold != nil {
		o.slotTimes[o.piece.slot] += end - o.piece.known
		o.stepTimes[o.piece.slot] += end - o.piece.known
		o.shelveActive(end) // all are active, being restless
	}
	if !endsStep {
		return nil
	}
	if o.heldBegin != nil {
		if err := o.writeBegin(end); err != nil {
			return err
		}
	}
	span := o.step
	if len(o.past) > 0 {
		span = o.past[0].stretch
	}
	span.end = end
	isWhole := len(o.past) == o.overlap-1 && span.known == span.start && end == o.step.end
	if isWhole || !o.options.Whole {
		if err := o.writeSpan(span); err != nil {
			return err
		}
		o.wroteSpan, o.nextStart = true, o.boundary(span.number+1)
	} else if o.usesLanes() && o.fold == nil {
		o.shelveActive(end)
	}
	if o.usesLanes() {
		o.retireStep()
	}
	return nil
}

func (o *reducer) shelveActive(end stream.Time) {
	for _, t := range o.active {
		o.open(t)
		o.shelve(t, &o.piece, end)
	}
}

// retireStep adds the current step to the past, and drops the one that no open span holds.
func (o *reducer) retireStep() {
	if o.past = append(o.past, pastStep{o.step, o.stepTimes}); o.fold != nil {
		o.stepTimes = map[slot]stream.Time{}
	}
	if len(o.past) == o.overlap {
		for s, length := range o.past[0].slotTimes {
			o.slotTimes[s] -= length
		}
		o.past = o.past[1:]
	}
}
