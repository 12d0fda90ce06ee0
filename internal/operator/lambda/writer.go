package lambda

import (
	"slices"
	"strconv"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A writer makes the record of a life.
type writer struct {
	field   stream.Path
	name    string // of the field
	members []string
	least   clock.Duration // zero without --min
	out     flow.Sink
	warn    fault.Warn

	opened stream.Time
	zone   *time.Location
	warned bool
	// times are those that were spelled lately, since many lives start or end with one poll.
	times [256]struct {
		time stream.Time
		text []byte
	}

	mirror *flow.Mirror
	attrs  []flow.Attr
	text   []byte
}

func (w *writer) begin(e *flow.Event) (err error) {
	if w.zone, err = clock.ChooseZone("", e.Line().Zone()); err != nil {
		return err
	}
	w.opened = e.Time
	return w.out.Take(&flow.Event{Time: e.Time, Op: e.Op, Extra: record.Declare(operator.WithoutSums(operator.WithOwnChanges(e.Line()).Extra), w.name)})
}

func (w *writer) isTooShort(l life, end stream.Time) bool {
	return w.least != clock.Duration{} && end < w.least.Add(l.start, 1, w.zone)
}

// write creates the record of a life, with the attributes that its record last had.
func (w *writer) write(l life, end stream.Time) (err error) {
	r := l.of
	w.attrs = append(w.attrs[:0], r.Attrs()...)
	if r.MayHave(w.name) {
		if !w.warned && r.Has(w.field) {
			w.warned = true
			w.warn.About(fault.Notice, w.name, "%s already has a field %s, which is replaced; choose another name with --as", r.Key, w.name)
		}
		if w.attrs, err = r.Without(w.attrs[:0], []stream.Path{w.field}, nil); err != nil {
			return err
		}
	}
	w.text = l.start.AppendSeconds(append(append(w.text[:0], r.Key...), ':'))
	key := string(w.text)

	w.text = w.text[:0]
	for _, member := range w.members {
		w.text = w.appendMember(append(append(append(w.text, `,"`...), member...), `":`...), member, l, end)
	}
	w.text = append(w.text, '}')
	w.text[0] = '{'
	w.attrs = append(w.attrs, flow.Attr{Name: w.name, Value: value.Of(w.text)})
	return w.mirror.Only(end, stream.Create, key, w.attrs)
}

// members are those of the field that describes a life.
var members = []string{"key", "start", "end", "duration", "open_start", "open_end"}

// membersFor returns the duration, and those that a later operator reads. A mistyped one gets them all, to suggest from.
func membersFor(then []operator.Traits, field stream.Path) []string {
	paths, all := operator.Reads(then)
	reads := func(path *record.Selector, member string) bool {
		return path.Affected(field.Child(stream.Step{Field: member}).String())
	}
	for _, path := range paths {
		all = all || path.Affected(field.String()) && !slices.ContainsFunc(members, func(member string) bool { return reads(path, member) })
	}
	if all {
		return members
	}
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool {
		return member != "duration" && !slices.ContainsFunc(paths, func(path *record.Selector) bool { return reads(path, member) })
	})
}

func (w *writer) appendMember(dst []byte, member string, l life, end stream.Time) []byte {
	switch member {
	case "key":
		return jsontext.AppendString(dst, l.of.Key)
	case "start":
		return w.appendTime(dst, l.start)
	case "end":
		return w.appendTime(dst, end)
	case "duration":
		return (end - l.start).AppendSeconds(dst)
	case "open_start":
		return strconv.AppendBool(dst, l.openStart)
	}
	return strconv.AppendBool(dst, l.openEnd)
}

func (w *writer) appendTime(dst []byte, t stream.Time) []byte {
	known := &w.times[uint64(t)*0x9E3779B97F4A7C15>>56]
	if known.time != t || known.text == nil {
		known.time, known.text = t, jsontext.AppendString(known.text[:0], clock.Format(t, w.zone))
	}
	return append(dst, known.text...)
}
