// Package psi summarises the live records, at the end of each instant.
package psi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/grouping"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are psi's arguments and flags.
type Options struct {
	// Args are each PATH,FUNC, or CNT alone.
	Args []string
	// By holds paths or expressions.
	By []string
	// As is the class of the summaries; empty means group.
	As string
	// Partial, if not 0, numbers the shard of the records that the input holds.
	// The output is then partial results, which Combine adds up.
	Partial int
	Combine bool
	// IgnoresPast is set if the reader of the output wants only the summaries at the end.
	IgnoresPast bool
}

type summariser struct {
	options Options
	class   string
	sources []*source
	by      []*grouping.By
	counts  []string // the names under which records are counted
	means   []string // the fields that pi made of a PAVG
	// table's selectors are those of the sources, and then those that --by reads.
	table     *flow.Table
	selectors []*record.Selector
	warn      fault.Warn

	settler flow.Settler
	members flow.ByID[member]
	// lasting is the member of each record that no later line is about, and lastingClasses has the classes of those that count.
	lasting        member
	lastingClasses []string
	groups         map[string]*group
	spellings      map[string]spelling
	changed        []*group
	// waits is set once nothing more need be written before a mark or the end.
	waits bool
	// sweepAt is the number of changed groups at which those that came and went meanwhile are forgotten.
	sweepAt int
	// unobserved is set while the input has no observed class.
	unobserved bool
	// unlessSpanned is an error for any input but phi's.
	unlessSpanned error
	// heldSpan is a span line that waits for its records, which tell whether its gaps matter.
	heldSpan *stream.Event
	partials

	out    flow.Sink
	mirror *flow.Mirror
	// Memory that is reused.
	attrs    []flow.Attr
	byValues []value.Value
	run      flow.Cutter
	item     reduction.Item
	key      []byte
}

// A source is a reduced path.
type source struct {
	*reduction.Source[reduction.Summary]
	// Its summaries are those of a group from first up to end.
	first, end int
	names      []string // of the results
	// isKnown is set once some record is known to have the path.
	isKnown bool
}

func newSummariser(options Options, out stream.Sink, warn fault.Warn) (*summariser, error) {
	o := &summariser{options: options, class: cmp.Or(options.As, "group"), warn: warn, groups: map[string]*group{}, spellings: map[string]spelling{}, out: flow.ToStream(out)}
	o.mirror = flow.NewMirror(o.out)
	if err := fault.CheckClass(o.class); err != nil {
		return nil, err
	}
	results, err := o.parseArgs()
	if err != nil {
		return nil, err
	}
	var written []stream.Path
	for _, arg := range options.By {
		by, err := grouping.Parse(arg, len(o.selectors))
		if err != nil {
			return nil, err
		}
		o.by, o.selectors, written = append(o.by, by), append(o.selectors, by.Selectors...), append(written, by.Place)
	}
	if err := o.setUpPartials(); err != nil {
		return nil, err
	}
	o.table = flow.NewTable(o.selectors, options.Combine)
	for _, s := range o.sources {
		o.table.Watch().Also(s.Check)
	}
	for _, by := range o.by {
		o.table.Watch().Also(by.Check)
	}
	return o, reduction.CheckOverlap(append(written, results...))
}

// parseArgs returns the places of the results.
func (o *summariser) parseArgs() (written []stream.Path, err error) {
	var args []string
	for _, arg := range o.options.Args {
		typed := strings.ToUpper(strings.TrimSpace(arg))
		if r := reduction.Find(typed); r == nil || r.Name != "CNT" {
			args = append(args, arg)
		} else if !slices.Contains(o.counts, typed) {
			o.counts, written = append(o.counts, typed), append(written, stream.Path{{Field: typed}})
		}
	}
	parsed, err := reduction.OverRecords.Parse(args)
	first := 0
	for _, p := range parsed {
		s := &source{Source: p, first: first, end: first + len(p.AppendStates(nil))}
		for _, place := range p.Places() {
			s.names, written = append(s.names, place.String()), append(written, place)
		}
		o.sources, o.selectors, first = append(o.sources, s), append(o.selectors, p.Selector), s.end
	}
	return written, err
}

// IgnoresOrder holds because a summary is of whole instants.
func (o *summariser) IgnoresOrder() bool { return true }

// Horizon lets the records come in any order if only the last summaries count.
func (o *summariser) Horizon() flow.Horizon {
	if o.options.IgnoresPast {
		return flow.Endless
	}
	return nil
}

// settle writes the summaries that are due before an event.
func (o *summariser) settle(e *flow.Event) error {
	switch {
	case !o.waits:
		return o.settler.Next(e, o.publish)
	case e.Op == stream.End:
		return o.publish(&flow.Event{Time: e.Time, Op: stream.Update})
	case len(o.changed) > o.sweepAt:
		o.sweep()
	}
	return nil
}

func (o *summariser) Take(e *flow.Event) error {
	if !e.Op.HasKey() {
		return o.takeLine(e)
	}
	if err := o.settle(e); err != nil {
		return err
	}
	if o.options.Combine {
		return o.takePartial(e)
	}
	return o.take(e)
}

// takeLine takes a line that is about no record.
func (o *summariser) takeLine(e *flow.Event) (err error) {
	line := e.Line()
	observation, isMark := operator.ObservationOf(line)
	if isMark {
		o.unobserved = observation.Unobserved.All()
	}
	if err := o.settle(e); err != nil {
		return err
	}
	if err := o.table.Watch().Check(line, o.warn); err != nil {
		return err
	}
	if err := o.releaseSpan(); err != nil {
		return err
	}
	switch {
	case e.Op == stream.Begin:
		line, err = o.begin(line)
	case e.Op == stream.Span:
		return o.span(line)
	case isMark:
		line, err = o.summarise(observation).Mark(e.Time), o.publish(&flow.Event{Time: e.Time, Op: stream.Update})
	case line.Field(header.Stopped) != nil:
		line, err = o.stopped(line)
	default:
		err = o.unlessSpanned
	}
	if err != nil {
		return err
	}
	return o.out.Take(flow.Keyless(line))
}

func (o *summariser) begin(line *stream.Event) (*stream.Event, error) {
	if len(o.by) == 0 {
		o.touch(o.group([]byte(stream.JoinKey(o.class, "all"))))
	}
	o.means = operator.ListOf(line, operator.MeansField)
	var names []string // of the results that can be absent
	for _, by := range o.by {
		if err := by.Begin(line); err != nil {
			return nil, err
		}
		names, o.unlessSpanned = append(names, by.Name), cmp.Or(o.unlessSpanned, by.CheckClock(line))
	}
	sums, declared := slices.Clone(o.counts), record.DeclaredNames(line.Extra)
	for _, s := range o.sources {
		s.isKnown, names = slices.ContainsFunc(declared, s.Affected) && !o.options.Combine, append(names, s.names...)
		for n, f := range s.Funcs {
			if f.Additive {
				sums = append(sums, s.names[n])
			}
		}
	}
	if o.options.Combine { // the shards have seen to it
		return line, nil
	}
	if o.groupsByTime(line) {
		sums = nil
	}
	line = operator.WithList(operator.WithOwnChanges(line), operator.SumsField, sums)
	line.Extra = record.NewWatch().Declare(line.Extra, names...)
	if len(o.by) > 0 {
		operator.Fold(line)
	}
	return line, nil
}

func (o *summariser) groupsByTime(begin *stream.Event) bool {
	timed := operator.ListOf(begin, operator.TimedField)
	return slices.ContainsFunc(o.by, func(by *grouping.By) bool { return slices.ContainsFunc(timed, record.Affecting(by.Selectors)) })
}

// summarise returns what is observed of the summaries. One that needs a record of an unobserved class is not.
func (o *summariser) summarise(in operator.Observation) (out operator.Observation) {
	if o.needs(in.Unobserved) {
		out.Unobserved = stream.Unobserved{stream.EveryClass, o.class}
	}
	if o.needs(in.Paused) {
		out.Paused, out.Usual = stream.Unobserved{stream.EveryClass, o.class}, in.Usual
	}
	return out
}

// stopped returns a follower's tick that tells whether the summaries need a feed that has stopped.
func (o *summariser) stopped(tick *stream.Event) (*stream.Event, error) {
	lastPolls, err := header.Read[*header.Time](tick, header.Stopped)
	var last *header.Time
	for class, t := range lastPolls {
		if t != nil && (last == nil || *t < *last) && o.needs(stream.Unobserved{class}) {
			last = t
		}
	}
	tick = operator.WithList(tick, header.Stopped, nil)
	return tick, cmp.Or(err, header.Add(tick, header.Stopped, map[string]*header.Time{o.class: last}))
}

func (o *summariser) needs(classes stream.Unobserved) bool {
	if classes.All() || len(classes) == 0 || o.options.Combine {
		return len(classes) > 0
	}
	for id, r := range o.table.All() {
		if class, _ := stream.SplitKey(r.Key); classes.Has(class) && o.takesPart(&o.members[id]) {
			return true
		}
	}
	return slices.ContainsFunc(o.lastingClasses, classes.Has)
}

// takesPart reports whether a member makes a difference to its summary.
func (o *summariser) takesPart(m *member) bool {
	return o.counts != nil || o.sources == nil || slices.ContainsFunc(m.items, func(it reduction.Item) bool { return it.Kind != reduction.Missing })
}
