// Package chi joins each record with the one of another class that has its id, through time.
package chi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator/join"
	"github.com/deltapipe/deltapipe/stream"
)

// A joiner holds an instant's deltas back until the instant ends, and then writes each with the
// partner as it is at that end. So the order of the two classes within an instant never shows.
type joiner struct {
	partners *partners
	from     *source // nil if the partners come with the input
	on       *record.Selector
	inner    bool
	out      stream.Sink

	settler record.Settler
	backlog record.Backlog
	spanned bool // the input holds results for spans
	holders record.Index[holder]
	columns *record.Columns
	links   join.Links
	report  report
}

// A holder is a live record of any class but CLASS.
type holder struct {
	record.Lazy
	partner string        // the key that it names, or ""
	gained  []stream.Attr // what the output has beside its own attributes
	shown   bool          // it is live in the output
	stale   bool          // its partner has changed since it was written
	counted bool          // as having had no partner
}

func newJoiner(p *partners, on *record.Selector, inner bool, out stream.Sink, warn fault.Warn) *joiner {
	watch := record.NewWatch(on)
	return &joiner{partners: p, on: on, inner: inner, out: out, columns: record.NewColumns(watch), report: report{warn: warn, on: watch}}
}

func (j *joiner) Write(e *stream.Event) error {
	if err := j.settler.Next(e, j.settle); err != nil {
		return err
	}
	if j.from != nil {
		if err := j.followSource(e); err != nil {
			return err
		}
	}
	for _, watch := range []*record.Watch{j.report.on, j.partners.watch} {
		if err := watch.Check(e, j.report.warn); err != nil {
			return err
		}
	}
	switch {
	case e.Op == stream.Span:
		j.spanned = true
	case e.Op == stream.End:
		j.report.give(j.partners, j.from)
	case !e.Op.HasKey():
	case !j.partners.includes(e.Key):
		j.backlog.Add(e)
		return nil
	case j.from == nil:
		return j.partners.take(e)
	default:
		j.report.droppedClass = true
		return nil
	}
	return j.out.Write(e)
}

// followSource writes what the changes in --from's stream lead to before e. Results for
// spans change only at the next span, since a change in between would read as one more result.
func (j *joiner) followSource(e *stream.Event) error {
	if e.Op == stream.Begin {
		if err := j.from.open(); err != nil {
			return err
		}
	}
	for !j.spanned && j.from.hasBefore(e.Time) {
		if err := j.settle(&stream.Event{Time: j.from.next.Time, Op: stream.Update}); err != nil {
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
func (j *joiner) settle(cause *stream.Event) error {
	if j.from != nil && cause.Op != stream.State {
		if err := j.from.applyThrough(cause.Time); err != nil {
			return err
		}
	}
	outdated := j.partners.Outdated(&j.links)
	for _, key := range outdated {
		j.holders.Get(key).stale = true
	}
	events := j.backlog.Take()
	for i := range events {
		if err := j.take(&events[i]); err != nil {
			return err
		}
	}
	for _, key := range outdated {
		if h := j.holders.Get(key); h != nil && h.stale {
			if err := j.rejoin(h, &stream.Event{Time: cause.Time, Op: stream.Update, Key: key}); err != nil {
				return err
			}
		}
	}
	if cause.Op != stream.State { // the checkpoint belongs to the first instant
		j.report.countLonely(&j.holders, j.partners)
	}
	return nil
}

func (j *joiner) take(e *stream.Event) error {
	h := j.holders.Get(e.Key)
	switch {
	case h == nil && !e.Op.IsWhole():
		return nil
	case h == nil:
		h, j.report.sawHolder = j.holders.Put(e.Key, holder{Lazy: record.NewLazy(e.Key)}), true
	case e.Op == stream.Delete:
		j.holders.Delete(e.Key)
		j.links.Set(e.Key)
		return j.pass(h, e)
	}
	moved := j.columns.Apply(&h.Lazy, e)
	if moved {
		if err := j.link(h); err != nil {
			return err
		}
	}
	if moved || h.stale || j.partners.contests(e) {
		return j.rejoin(h, e)
	}
	return j.pass(h, e)
}

func (j *joiner) pass(h *holder, e *stream.Event) error {
	if !h.shown {
		return nil
	}
	return j.out.Write(e)
}

// link finds which partner h names.
func (j *joiner) link(h *holder) error {
	v, err := j.on.Read(j.columns.Watched(&h.Lazy))
	if partner := join.ForeignKey(j.partners.class, v); partner != h.partner {
		h.partner = partner
		j.links.Set(h.Key(), partner)
	}
	return err
}

// rejoin writes e, which h has taken in, together with the change in what h gains.
func (j *joiner) rejoin(h *holder, e *stream.Event) error {
	before, wasShown, paired := h.gained, h.shown, j.partners.Has(h.partner)
	h.gained, h.shown, h.stale = nil, paired || !j.inner, false
	if !paired && !j.inner && !h.counted {
		j.report.doubts = append(j.report.doubts, h.Key())
	}
	own := j.columns.Whole(&h.Lazy)
	if err := j.gain(h, own); err != nil {
		return err
	}
	delta := stream.Event{Time: e.Time, Op: e.Op, Key: e.Key}
	switch {
	case !h.shown && !wasShown:
		return nil
	case !h.shown:
		delta.Op = stream.Delete
	case e.Op.IsWhole():
		delta.Set = slices.Concat(own.Attrs(), h.gained)
	case !wasShown:
		delta.Op, delta.Set = stream.Create, slices.Concat(own.Attrs(), h.gained)
	default:
		if delta.Set, delta.Unset = widen(e, own, before, h.gained); len(delta.Set)+len(delta.Unset) == 0 {
			return nil
		}
	}
	return j.out.Write(&delta)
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
			j.report.noteClash(h, o.Name)
		}
	}
	return nil
}

// widen adds to a record's own update the step from one list of gained attributes to the next.
func widen(e *stream.Event, own *record.Record, before, after []stream.Attr) (set []stream.Attr, unset []string) {
	if len(e.Unset) == 0 && slices.EqualFunc(before, after, sameAttr) {
		return e.Set, nil
	}
	var old, now record.Record
	old.Replace(before)
	now.Replace(after)
	changed, lost := old.Diff(after, nil)
	lost = slices.DeleteFunc(lost, func(name string) bool { return own.Attr(name) != nil || slices.Contains(e.Unset, name) })
	unset = slices.DeleteFunc(slices.Concat(e.Unset, lost), func(name string) bool { return now.Attr(name) != nil })
	return slices.Concat(e.Set, changed), unset
}

func sameAttr(a, b stream.Attr) bool { return a.Name == b.Name && string(a.Value) == string(b.Value) }
