// Package phi reduces each record over spans of time.
//
// A record's values become stays: a value, and how long it held. These go to the tallies of a lane, which
// becomes one result. A record has one lane, or one for each value of --by and --fold. With --every a span has
// several steps, whose tallies wait in a window until it ends, so a delta costs the same however many spans hold it.
package phi

import (
	"cmp"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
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
	// By holds paths, and Fold lists of calendar fields, such as "weekday,hour".
	By, Fold []string
	// Zone returns the zone whose calendar the spans follow.
	Zone func(begin *stream.Event) (*time.Location, error)
}

type reducer struct {
	options Options
	layout
	table *flow.Table
	warn  fault.Warn

	stepLength clock.Duration // zero for one span
	overlap    int            // the steps in a span
	// restless is set if even a quiet record's results differ from span to span.
	restless bool

	timeline
	// past holds the finished steps of the open spans.
	past []pastStep
	// slotTimes is how long each slot has lasted in the oldest open span, and stepTimes in the current step.
	slotTimes, stepTimes map[slot]stream.Time
	// heldBegin is the output's begin line, until the first span's start is reached.
	heldBegin *stream.Event
	// nextStart is the start of the first span that is still to be written.
	nextStart         stream.Time
	wroteSpan, isLive bool
	ticks             operator.SpanTicks

	tracks
	vacancies
	observation
	varied varied
	// run and rest are reused memory, for add and for takeByLane.
	run  reduction.Run
	rest [][]flow.Point
	results
}

type pastStep struct {
	stretch
	slotTimes map[slot]stream.Time
}

// New returns the operator for options that no command line can give, such as the made-up zone of the model tests.
func New(options Options, out stream.Sink, warn fault.Warn) (stream.Sink, error) {
	o, err := newReducer(options, out, warn)
	if err != nil {
		return nil, err
	}
	return flow.FromStream(o), nil
}

func newReducer(options Options, out stream.Sink, warn fault.Warn) (o *reducer, err error) {
	options.Whole = options.Whole || options.Every != ""
	o = &reducer{options: options, warn: warn}
	o.out, o.byKey = flow.ToStream(out), map[string]*track{}
	o.mirror = flow.NewMirror(o.out)
	if o.stepLength, o.overlap, err = parseSpans(options); err != nil {
		return nil, err
	}
	if o.fold, err = parseFold(options.Fold); err != nil {
		return nil, err
	}
	if o.layout, err = newLayout(options, o.fold); err != nil {
		return nil, err
	}
	o.restless = o.fold != nil || slices.ContainsFunc(o.sources, func(s *source) bool {
		return s.Uses(func(r *reduction.Reducer) bool { return r.Dated })
	})
	if o.fold != nil {
		o.slotTimes, o.stepTimes = map[slot]stream.Time{}, map[slot]stream.Time{}
	}
	o.table = flow.NewTable(o.selectors, true)
	for _, s := range o.sources {
		o.table.Watch().Also(s.Check)
	}
	o.varied.watchFor(nil, o.selectors)
	return o, nil
}

// Horizon lets the records of a piece come one after another.
func (o *reducer) Horizon() flow.Horizon { return o.pieceEnd }

// IgnoresOrder holds because the results are sorted, unless their reader has no use for that either.
func (o *reducer) IgnoresOrder() bool { return true }

func (o *reducer) Take(e *flow.Event) error {
	if !e.Op.HasKey() {
		if err := o.table.Watch().Check(e.Line(), o.warn); err != nil {
			return err
		}
	}
	if e.Op == stream.Begin {
		return o.begin(e.Line())
	}
	if o.piece.isOver(e) || len(o.edges)+len(o.vacant) > 0 {
		if err := o.reach(e); err != nil {
			return err
		}
	}
	switch e.Op {
	case stream.Update:
		return o.update(e)
	case stream.State, stream.Create:
		return o.create(e)
	case stream.Delete:
		return o.delete(e)
	case stream.Span:
		notes := operator.NotesOf(e.Line())
		o.varied.inherit(notes.Varied, e.Time)
		return cmp.Or(o.resample(e.Time), o.inherit(e.Time, notes.Gaps))
	case stream.Tick:
		return cmp.Or(o.noteEvents(e.Line()), o.observe(e.Line()), o.ticks.Release(e.Line(), o.out))
	}
	return o.end(e.Line())
}

func (o *reducer) begin(e *stream.Event) error {
	grid, err := o.gridFor(e)
	if err != nil {
		return err
	}
	o.timeline.begin(e.Time, grid)
	o.dawn, o.isLive = e.Time, e.Live()
	o.ticks.Begin(e)
	o.heed(e)
	o.heldBegin = operator.WithList(operator.WithOwnChanges(e), operator.SumsField, nil)
	if name := clock.ZoneName(grid.Zone); name != e.Zone() {
		extra := slices.DeleteFunc(o.heldBegin.Extra, func(field stream.Attr) bool { return field.Name == "tz" })
		o.heldBegin.Extra = append(stream.NewBegin(0, grid.Zone.String(), false).Extra, extra...)
	}
	for _, s := range o.sources {
		o.heldBegin.Extra = record.Declare(o.heldBegin.Extra, s.resultNames(s.Path())...)
	}
	if o.hasLanes {
		operator.Fold(o.heldBegin)
	}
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
	return o.out.Take(flow.Keyless(begin))
}

func (o *reducer) end(e *stream.Event) error {
	o.isFinal = true
	o.emptyTotals(e.Time)
	if err := o.finishPiece(e.Time); err != nil {
		return err
	}
	if o.options.Whole {
		e.Time = o.nextStart
		if !o.wroteSpan {
			o.warn.Printf("the window holds no whole span of %s, so there is no result; widen the window or shorten the span", o.options.Duration)
		}
	}
	return o.out.Take(flow.Keyless(e))
}

// reach finishes the pieces before an event.
func (o *reducer) reach(e *flow.Event) error {
	if o.step.isOver(e) {
		if err := o.checkCount(e.Time); err != nil {
			return err
		}
	}
	for o.piece.isOver(e) {
		if err := cmp.Or(o.passEdges(o.piece.end), o.finishPiece(o.piece.end)); err != nil {
			return err
		}
		o.next()
	}
	return o.passEdges(e.Time)
}

// finishPiece ends the current piece at the given time, and with it perhaps a step and a span.
func (o *reducer) finishPiece(end stream.Time) error {
	span := o.step
	if len(o.past) > 0 {
		span = o.past[0].stretch
	}
	span.end = end
	if o.fold != nil {
		o.slotTimes[o.piece.slot] += end - o.piece.known
		o.stepTimes[o.piece.slot] += end - o.piece.known
	}
	if err := o.leavePiece(span); err != nil || end != o.step.end && !o.isFinal {
		return err
	}
	if o.heldBegin != nil {
		if err := o.writeBegin(end); err != nil {
			return err
		}
	}
	if o.overlap > 1 {
		o.shelve(span.number)
	}
	isWhole := len(o.past) == o.overlap-1 && span.known == span.start && end == o.step.end
	if isWhole || !o.options.Whole {
		if err := o.writeSpan(span); err != nil {
			return err
		}
		o.wroteSpan, o.nextStart = true, o.boundary(span.number+1)
	} else if o.overlap == 1 {
		o.discardSpan()
	}
	o.retireStep()
	return nil
}

// leavePiece brings the tallies up to the end of a span, or of its part so far. It passes over
// a record that has been quiet for two spans of one length, which has nothing new to say.
func (o *reducer) leavePiece(span stretch) error {
	length := span.end - span.known
	if o.restless || o.isFinal && o.hasCounters || length != o.lastLength || o.wasMarkedSince(span.number-1) {
		o.lastLength = length
		return o.flushAll(span.end)
	}
	for _, t := range o.active {
		if t.isLive {
			if err := o.flush(o.live.At(t.id), span.end); err != nil {
				return err
			}
		}
	}
	return nil
}

// retireStep adds the current step to the past, and drops the one that no open span holds.
func (o *reducer) retireStep() {
	if o.overlap == 1 {
		clear(o.slotTimes)
		return
	}
	o.past = append(o.past, pastStep{o.step, o.stepTimes})
	if o.fold != nil {
		o.stepTimes = map[slot]stream.Time{}
	}
	if len(o.past) == o.overlap {
		for s, length := range o.past[0].slotTimes {
			o.slotTimes[s] -= length
		}
		o.past = o.past[1:]
	}
}
