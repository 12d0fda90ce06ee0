// Package chi joins each record with the one of another class that has its id, through time.
package chi

import (
	"slices"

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
	from     *source // nil if the partners come with the input
	inner    bool
	out      flow.Sink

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
	// named are the keys that it may name: a number such as 7.0 is the id 7.0, or else 7.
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
	if j.from != nil {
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
		e = &flow.Event{Time: e.Time, Op: e.Op, Extra: record.Declare(operator.WithoutSums(e.Extra), j.partners.names()...)}
	case e.Op == stream.Span:
		j.spanned = true
	case e.Op == stream.End:
		if err := j.report.give(j.partners, j.from); err != nil {
			return err
		}
	case !e.Op.HasKey():
	case !j.partners.includes(e.Key):
		j.backlog.Add(e)
		return nil
	case j.from == nil:
		return j.partners.take(j.speller.Spell(e))
	default:
		j.report.droppedClass = true
		return nil
	}
	return j.out.Take(e)
}

func (j *joiner) check(line *stream.Event) error {
	if err := j.table.Watch().Check(line, j.report.warn); err != nil {
		return err
	}
	return j.partners.watch.Check(line, j.report.warn)
}

// followSource writes what the changes in --from's stream lead to before e. Results for
// spans change only at the next span, since a change in between would read as one more result.
func (j *joiner) followSource(e *flow.Event) error {
	if e.Op == stream.Begin {
		if err := j.from.open(); err != nil {
			return err
		}
	}
	for !j.spanned && j.from.hasBefore(e.Time) {
		if err := j.settle(&flow.Event{Time: j.from.next.Time, Op: stream.Update}); err != nil {
			return err
		}
	}
	switch e.Op {
	case stream.Tick:
		return j.settle(e)
	case stream.End:
		return j.from.close()
	}
	return nil
}

// settle writes the checkpoint or the instant that has just ended.
func (j *joiner) settle(cause *flow.Event) error {
	if j.from != nil && cause.Op != stream.State {
		if err := j.from.applyThrough(cause.Time); err != nil {
			return err
		}
	}
	outdated := j.partners.Outdated(&j.links)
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
	if err := j.gain(h, own); err != nil {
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

// gain takes those of the partner's offers that h has room for.
func (j *joiner) gain(h *holder, own *record.Record) error {
	for _, o := range j.partners.Of(h.partner) {
		room, differs, err := o.fit(own)
		switch {
		case err != nil:
			return err
		case room:
			h.gained = append(h.gained, o.Attr)
		case differs:
			if err := j.report.noteClash(h, j.partners, o.Name); err != nil {
				return err
			}
		}
	}
	return nil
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
