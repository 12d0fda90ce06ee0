// Package chi joins each record with its partners in another class, through time.
package chi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// A joiner holds an instant's deltas back until the instant ends, and then writes each with the
// partner as it is at that end. So the order of the two classes within an instant never shows.
type joiner struct {
	partners *partners
	// source is from or delay, or nil if the partners come with the input.
	source source
	from   *file
	delay  *delay
	// joinsOwn is set if the input's records of CLASS are holders too.
	joinsOwn bool
	// matcher, if set, takes over the holders. The joiner itself only follows the partner with some id.
	matcher *matcher
	inner   bool
	out     flow.Sink

	settler flow.Settler
	backlog flow.Backlog
	spanned bool // the input holds results for spans
	table   *flow.Table
	byID    flow.ByID[*holder]
	holders map[string]*holder
	links   join.Links
	report  report

	speller flow.Speller
	scratch flow.Scratch
	builder flow.Builder
}

// A holder is a live record of any class but CLASS.
type holder struct {
	*flow.Record
	id flow.ID
	// named are the keys that it may name: a number such as 7.0 is the id 7.0, or else 7, and text may be a whole key.
	named   [2]string
	partner string        // the one of them that it is joined with, or ""
	gained  []stream.Attr // what the output has beside its own attributes
	shown   bool          // it is live in the output
	stale   bool          // its partner has changed since it was written
}

func newJoiner(p *partners, on *record.Selector, inner bool, out flow.Sink, warn fault.Warn) *joiner {
	table := flow.NewTable([]*record.Selector{on}, true)
	return &joiner{partners: p, inner: inner, out: out, table: table, holders: map[string]*holder{}, report: report{warn: warn}}
}

func (j *joiner) Take(e *flow.Event) error {
	if err := j.settler.Next(e, j.settle); err != nil {
		return err
	}
	if j.source != nil {
		if err := j.followSource(e); err != nil {
			return err
		}
	}
	if !e.Op.HasKey() {
		if err := j.check(e.Line()); err != nil {
			return err
		}
	}
	switch {
	case e.Op == stream.Begin:
		return j.begin(e.Line())
	case e.Op == stream.Span:
		j.spanned = true
	case e.Op == stream.End:
		if err := j.report.give(j.partners, j.from); err != nil {
			return err
		}
	case e.Op.HasKey():
		return j.receive(e)
	}
	return j.out.Take(e)
}

func (j *joiner) begin(line *stream.Event) (err error) {
	line.Extra = record.Declare(operator.WithoutSums(line.Extra), j.partners.names()...)
	if j.matcher != nil {
		if j.matcher.zone, err = clock.ChooseZone("", line.Zone()); err != nil {
			return err
		}
	}
	return j.out.Take(flow.Keyless(line))
}

// receive takes a line about a partner, a holder, or a record that is both.
func (j *joiner) receive(e *flow.Event) error {
	switch isOfClass := j.partners.includes(e.Key); {
	case isOfClass && j.source == nil:
		return j.partners.take(j.speller.Spell(e))
	case isOfClass && !j.joinsOwn:
		return nil
	case isOfClass && j.delay != nil:
		j.delay.add(j.speller.Spell(e))
	}
	if j.matcher != nil {
		return j.matcher.tracker.Take(e)
	}
	j.backlog.Add(e)
	return nil
}

func (j *joiner) check(line *stream.Event) error {
	if err := j.table.Watch().Check(line, j.report.warn); err != nil {
		return err
	}
	if j.matcher != nil {
		if err := j.matcher.table.Watch().Check(line, j.report.warn); err != nil {
			return err
		}
	}
	return j.partners.watch.Check(line, j.report.warn)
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
	outdated := j.partners.Outdated(&j.links)
	if j.matcher != nil {
		return j.matcher.settle(cause)
	}
	for _, key := range outdated {
		j.holders[key].stale = true
	}
	events := j.backlog.Take()
	for i := range events {
		if err := j.take(&events[i]); err != nil {
			return err
		}
	}
	for _, key := range outdated {
		if h := j.holders[key]; h != nil && h.stale {
			if err := j.rejoin(h, &flow.Event{Time: cause.Time, Op: stream.Update, ID: h.id, Key: key}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *joiner) take(e *flow.Event) error {
	h := *j.byID.At(e.ID)
	if e.Op == stream.Delete {
		j.table.Drop(e.ID)
		j.byID[e.ID] = nil
		delete(j.holders, e.Key)
		j.links.Set(e.Key)
		return j.pass(h, e)
	}
	r, err := j.table.Take(e)
	if err != nil {
		return err
	}
	if h == nil {
		h, j.report.sawHolder = &holder{Record: r, id: e.ID}, true
		j.byID[e.ID], j.holders[e.Key] = h, h
		if !j.partners.seen {
			j.report.noteOther(e.Key)
		}
	}
	moved := j.table.Touched() && j.link(h)
	if moved || e.Op.IsWhole() || h.stale || j.partners.contests(e) {
		return j.rejoin(h, e)
	}
	return j.pass(h, e)
}

func (j *joiner) pass(h *holder, e *flow.Event) error {
	if !h.shown {
		return nil
	}
	return j.out.Take(e)
}

// link finds which partner h names, and reports whether that is another.
func (j *joiner) link(h *holder) bool {
	id := j.table.Points(0)[0].Value.Unwrapped()
	named := [2]string{join.ForeignKey(j.partners.class, id.JSON())}
	if _, scale, isDecimal := id.Decimal(); id.Kind() == value.Number && (scale > 0 || !isDecimal) {
		named[1] = stream.JoinKey(j.partners.class, string(id.AppendKey(nil)))
	} else if key := strings.TrimPrefix(named[0], j.partners.class+":"); j.partners.includes(key) {
		named[1] = key
	}
	if named == h.named {
		return false
	}
	h.named = named
	j.links.Set(h.Key, slices.DeleteFunc(slices.Clone(named[:]), func(key string) bool { return key == "" })...)
	return true
}

// rejoin writes e, which h has taken in, together with the change in what h gains.
func (j *joiner) rejoin(h *holder, e *flow.Event) error {
	h.partner = h.named[0]
	if h.named[1] != "" && !j.partners.Has(h.partner) {
		h.partner = h.named[1]
	}
	before, wasShown, paired := h.gained, h.shown, j.partners.Has(h.partner)
	h.gained, h.shown, h.stale = nil, paired || !j.inner, false
	j.report.paired = j.report.paired || paired
	own := h.Spelled(&j.scratch)
	gain := func(attr stream.Attr) { h.gained = append(h.gained, attr) }
	if err := j.report.fit(own, h.partner, j.partners.Of(h.partner), j.partners, gain); err != nil {
		return err
	}
	var delta *flow.Event
	set := h.gained
	switch {
	case !h.shown && !wasShown:
		return nil
	case !h.shown:
		delta = j.builder.Start(e.Time, stream.Delete, e.ID, e.Key)
	case e.Op.IsWhole():
		delta = j.builder.Whole(e.Time, e.Op, e.ID, e.Key, h.Attrs())
	case !wasShown:
		delta = j.builder.Whole(e.Time, stream.Create, e.ID, e.Key, h.Attrs())
	default:
		delta = j.builder.Start(e.Time, stream.Update, e.ID, e.Key)
		delta.Set = append(delta.Set, e.Set...)
		set, delta.Unset = difference(e.Unset, own, before, h.gained)
		if len(delta.Set)+len(set)+len(delta.Unset) == 0 {
			return nil
		}
	}
	for _, attr := range set {
		j.builder.Add(attr.Name, value.Of(attr.Value))
	}
	return j.out.Take(delta)
}

// difference returns the step from one list of gained attributes to the next, for a record whose own update unsets some names.
func difference(removed []string, own *record.Record, before, after []stream.Attr) (set []stream.Attr, unset []string) {
	if len(removed) == 0 && slices.EqualFunc(before, after, sameAttr) {
		return nil, nil
	}
	var old, now record.Record
	old.Replace(before)
	now.Replace(after)
	changed, lost := old.Diff(after, nil)
	lost = slices.DeleteFunc(lost, func(name string) bool { return own.Attr(name) != nil || slices.Contains(removed, name) })
	unset = slices.DeleteFunc(slices.Concat(removed, lost), func(name string) bool { return now.Attr(name) != nil })
	return changed, unset
}

func sameAttr(a, b stream.Attr) bool { return a.Name == b.Name && string(a.Value) == string(b.Value) }
