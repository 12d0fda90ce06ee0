// Package phi reduces each record over spans of time.
package phi

import (
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are phi's arguments and flags.
type Options struct {
	// Duration is the length of a span, or "all".
	Duration string
	// Args are each PATH,FUNC.
	Args  []string
	Align bool
	// Zone returns the zone whose calendar the spans follow.
	Zone func(begin *stream.Event) (*time.Location, error)
}

type reducer struct {
	options Options
	sources []*source
	watch   *record.Watch
	columns *record.Columns
	warn    fault.Warn

	length   clock.Duration // of a span; zero for one span
	spans    spans
	instants record.Instants
	// resampling is set during an input instant that has a span line.
	resampling, sawSpan bool

	tracks record.Index[track]
	// active holds the tracks whose result may differ from their last one.
	active []*track
	results
}

// A track follows one key.
type track struct {
	series []series
	live   bool
	span   int  // the span that its series are open for
	active bool // it is in reducer.active
	// counts tells whether it is in the span's result, and changed whether a delta reached it there.
	counts, created, changed bool
	record.Lazy
}

// New returns the operator.
func New(options Options, out stream.Sink, warn fault.Warn) (stream.Sink, error) {
	return newReducer(options, out, warn)
}

func newReducer(options Options, out stream.Sink, warn fault.Warn) (*reducer, error) {
	o := &reducer{options: options, warn: warn}
	o.out, o.mirror = out, record.NewMirror(out)
	if options.Duration != "all" {
		if strings.Contains(options.Duration, ",") {
			return nil, fault.At(options.Duration, 0, "the length of a span comes first, as in: phi h1 %s", options.Duration)
		}
		var err error
		if o.length, err = clock.ParseDuration(options.Duration); err != nil {
			return nil, err
		}
	}
	sources, err := reduction.Parse(options.Args, func(name string) string {
		if slices.Contains(Funcs, name) {
			return ""
		}
		return "phi has no such function; it has " + strings.Join(Funcs, " ")
	})
	if err != nil {
		return nil, err
	}
	for _, s := range sources {
		o.sources = append(o.sources, newSource(s))
	}
	o.watch = record.NewWatch(reduction.Selectors(sources)...)
	o.columns = record.NewColumns(o.watch)
	return o, reduction.CheckOverlap(sources)
}

func (o *reducer) Write(e *stream.Event) error {
	if err := o.instants.Next(e, o.finishInstant); err != nil {
		return err
	}
	if e.Op == stream.Begin {
		return o.begin(e)
	}
	for o.spans.isOver(e) {
		if err := o.finishSpan(o.spans.end); err != nil {
			return err
		}
		o.spans.next()
	}
	switch {
	case e.Op.HasKey():
		return o.take(e)
	case e.Op == stream.Span:
		o.resampling, o.sawSpan = true, true
	case e.Op == stream.End:
		if err := o.finishSpan(e.Time); err != nil {
			return err
		}
		o.report()
		return o.out.Write(e)
	}
	return nil
}

func (o *reducer) begin(e *stream.Event) error {
	grid, err := o.grid(e)
	if err != nil {
		return err
	}
	o.spans.begin(e.Time, grid)
	begin := e.Clone()
	begin.Time = o.spans.start
	if name := clock.ZoneName(grid.Zone); name != e.Zone() {
		begin.Extra = slices.DeleteFunc(begin.Extra, func(field stream.Attr) bool { return field.Name == "tz" })
		begin.Extra = append(stream.NewBegin(0, grid.Zone.String(), false).Extra, begin.Extra...)
	}
	return o.out.Write(begin)
}

// open brings a track into the current span.
func (o *reducer) open(t *track) {
	if t.span != o.spans.number {
		t.span, t.counts, t.created, t.changed = o.spans.number, t.live, false, false
		for i := range t.series {
			t.series[i].open(o.spans.known)
		}
	}
	if !t.active {
		t.active = true
		o.active = append(o.active, t)
	}
}

func (o *reducer) take(e *stream.Event) error {
	t := o.tracks.Get(e.Key)
	if !e.Op.IsWhole() && (t == nil || !t.live) {
		return nil
	}
	if t == nil {
		t = o.tracks.Put(e.Key, track{Lazy: record.NewLazy(e.Key), series: make([]series, len(o.sources)), span: -1})
	}
	o.open(t)
	t.changed, t.live = true, e.Op != stream.Delete
	if e.Op.IsWhole() {
		t.counts, t.created = true, t.created || e.Op == stream.Create
	}
	if !t.live && e.Time == o.spans.start {
		t.counts = t.created
	}
	if !o.columns.Apply(&t.Lazy, e) {
		return nil
	}
	for i, s := range o.sources {
		if err := o.observe(t, s, &t.series[i], e); err != nil {
			return err
		}
	}
	return nil
}

// observe brings a series up to date with its record.
func (o *reducer) observe(t *track, of *source, s *series, e *stream.Event) error {
	var v []byte
	if t.live {
		var path stream.Path
		var err error
		if v, path, err = o.columns.Locate(&t.Lazy, of.Selector); err != nil {
			return err
		}
		if s.path = path; value.IsMissing(v) {
			v = nil
		}
	}
	switch {
	case e.Op == stream.State:
		s.hold(of, t.Key(), v)
		s.open(o.spans.known)
	case !value.Equal(v, s.held):
		if e.Time > o.spans.start {
			s.enter(of)
		}
		s.advance(of, e.Time)
		s.hold(of, t.Key(), v)
		if s.entering = false; !o.resampling {
			s.sample(of)
		}
	}
	return nil
}

// finishInstant takes one sample of every live value after an input span.
func (o *reducer) finishInstant() error {
	if !o.resampling {
		return nil
	}
	o.resampling = false
	for t := range o.tracks.All() {
		o.open(t)
		t.changed = true
		for i, of := range o.sources {
			if o.instants.Time > o.spans.start {
				t.series[i].enter(of)
			}
			t.series[i].sample(of)
		}
	}
	return nil
}

func (o *reducer) report() {
	o.watch.Report(o.warn)
	for _, s := range o.sources {
		s.Report(o.warn)
		if s.Uses("SUM") && !o.sawSpan {
			o.warn.Printf("%s,SUM adds up changes, not polls; use INC for a counter's total, or PAVG for a level", s.Text)
		}
	}
}
