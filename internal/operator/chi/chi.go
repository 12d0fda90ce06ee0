// Package chi joins each record with its partners in another class, through time.
// A record that gains a partner's fields is a holder.
package chi

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A joiner writes each line about a holder with the partners as they are at the end of its instant, so the
// order of the two classes within an instant never shows. It holds an instant back if the partners may change in it.
type joiner struct {
	partners *partners
	// source is from or delay, or nil if the partners come with the input.
	source source
	from   *file
	delay  *delay
	// joinsOwn is set if the input's records of CLASS are holders too.
	joinsOwn bool
	inner    bool
	within   clock.Duration // zero for any age
	zone     *time.Location
	out      flow.Sink

	// knowsChanges is set if the partners come before all holders, and then change only at the times in changes.
	knowsChanges bool
	changes      []stream.Time
	class        operator.Partners

	settler flow.Settler
	backlog flow.Backlog
	spanned bool // the input holds results for spans
	table   *flow.Table
	holders flow.ByID[*holder]
	spare   []*holder
	ids     flow.IDs // of the outputs, if a holder may have many
	report  report

	turns   []stream.Time
	keys    []string
	lines   flow.Cutter
	passed  flow.Event
	speller flow.Speller
	scratch flow.Scratch
	builder flow.Builder
}

// Horizon is that of the output, if it is known when the partners change. Each such instant is a stretch of its own.
func (j *joiner) Horizon() flow.Horizon {
	if j.class.Changes != nil {
		j.changes, j.knowsChanges = j.class.Changes()
	}
	if !j.knowsChanges {
		return nil
	}
	var cuts []stream.Time
	for _, t := range j.changes {
		cuts = append(cuts, t, t+1)
	}
	return flow.CutAt(flow.HorizonOf(j.out), cuts...)
}

func (j *joiner) IgnoresOrder() bool { return flow.IgnoresOrder(j.out) }

func (j *joiner) Take(e *flow.Event) error {
	if err := j.settler.Next(e, j.settle); err != nil {
		return err
	}
	if j.source != nil {
		if err := j.followSource(e); err != nil {
			return err
		}
	}
	if e.Op.HasKey() {
		return j.receive(e)
	}
	if err := j.check(e.Line()); err != nil {
		return err
	}
	switch e.Op {
	case stream.Begin:
		return j.begin(e.Line())
	case stream.Span:
		j.spanned = true
	case stream.End:
		if err := j.report.give(j.partners, j.from); err != nil {
			return err
		}
	}
	return j.out.Take(e)
}

func (j *joiner) begin(line *stream.Event) (err error) {
	line.Extra = record.Declare(operator.WithoutSums(line.Extra), j.partners.names()...)
	if j.from != nil {
		_, hasNext := j.from.nextTime()
		j.knowsChanges = !hasNext
	}
	if j.within != (clock.Duration{}) {
		if j.zone, err = clock.ChooseZone("", line.Zone()); err != nil {
			return err
		}
	}
	return j.out.Take(flow.Keyless(line))
}

// receive takes a line about a partner, a holder, or a record that is both.
func (j *joiner) receive(e *flow.Event) error {
	switch isOfClass := j.partners.includes(e.Key); {
	case isOfClass && j.source == nil:
		return j.partners.Take(e)
	case isOfClass && !j.joinsOwn:
		return nil
	case isOfClass && j.delay != nil:
		j.delay.add(j.speller.Spell(e))
	}
	if _, isChange := slices.BinarySearch(j.changes, e.Time); j.knowsChanges && (!isChange || e.Op == stream.State) {
		return j.take(e)
	}
	j.backlog.Add(e)
	return nil
}

func (j *joiner) check(line *stream.Event) error {
	if err := j.table.Watch().Check(line, j.report.warn); err != nil {
		return err
	}
	return j.partners.table.Watch().Check(line, j.report.warn)
}

// followSource writes what the changes in the source lead to before e. Results for
// spans change only at the next span, since a change in between would read as one more result.
func (j *joiner) followSource(e *flow.Event) error {
	if e.Op == stream.Begin {
		if err := j.source.open(e.Line()); err != nil {
			return err
		}
	}
	for t, hasNext := j.source.nextTime(); hasNext && t < e.Time && !j.spanned; t, hasNext = j.source.nextTime() {
		if err := j.settle(&flow.Event{Time: t, Op: stream.Update}); err != nil {
			return err
		}
	}
	switch e.Op {
	case stream.Tick:
		return j.settle(e)
	case stream.End:
		return j.source.close()
	}
	return nil
}

// settle writes the checkpoint or the instant that has just ended.
func (j *joiner) settle(cause *flow.Event) error {
	if j.source != nil && cause.Op != stream.State {
		if err := j.source.applyThrough(cause.Time); err != nil {
			return err
		}
	}
	events := j.backlog.Take()
	for i := range events {
		if err := j.take(&events[i]); err != nil {
			return err
		}
	}
	if len(j.partners.due) == 0 {
		return nil
	}
	return j.refresh(cause.Time)
}

// refresh writes what the partners' changes mean for the holders that had no line of their own.
func (j *joiner) refresh(t stream.Time) error {
	due := slices.DeleteFunc(j.partners.due, func(s slot) bool { return !s.holder.isStale })
	j.partners.due = due[:0]
	slices.SortFunc(due, func(a, b slot) int {
		return cmp.Or(strings.Compare(a.holder.Key, b.holder.Key), strings.Compare(a.partner, b.partner))
	})
	noChange := &flow.Event{Time: t, Op: stream.Update}
	for _, s := range slices.Compact(due) {
		s.holder.isStale = false
		if err := j.writeSlot(s, noChange); err != nil {
			return err
		}
	}
	return nil
}
