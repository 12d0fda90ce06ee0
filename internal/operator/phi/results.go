package phi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// results is the output side of the operator, with its reused memory.
type results struct {
	out    flow.Sink
	mirror *flow.Mirror
	// isFinal is set once the input has ended.
	isFinal    bool
	lastLength stream.Time
	// unobserved is what the output's last mark named.
	unobserved stream.Unobserved
	// means counts the lanes that have a mean, quiet ones included.
	means int64

	spare            []sheet
	total            sheet
	time             reduction.Span
	attrs            []flow.Attr
	builder          flow.Builder
	removed, written []stream.Path
	merged           []*track
	inOrder          []*lane
}

// writeSpan writes the results of a span, whose number is that of its first step.
func (o *reducer) writeSpan(span stretch) error {
	o.startSpan(span)
	unobserved := o.unobservedThroughout(span)
	if unobserved.All() { // the results of the last span stay, as any record does that nobody observes
		return o.mark(span.start, unobserved, false)
	}
	notes := o.takeNotes(span)
	notes.Gaps = o.gapsIn(span, unobserved)
	if err := o.out.Take(flow.Keyless(notes.Line(span.start))); err != nil {
		return err
	}
	if !flow.IgnoresOrder(o.out) {
		o.sortActive()
	}
	if o.isFinal {
		o.byKey = nil
	}
	kept := o.active[:0]
	for i, t := range o.active {
		o.active[i] = nil
		if err := o.writeTrack(t, span); err != nil {
			return err
		}
		if t.isLive {
			t.isActive = t.changedIn >= span.number
		} else {
			t.isActive = t.first != nil
		}
		switch {
		case o.isFinal:
			*t = track{}
		case t.isActive:
			kept = append(kept, t)
		case !t.isLive:
			o.forget(t)
		}
	}
	o.active, o.sorted = kept, len(kept)
	return o.mark(span.start, unobserved, true)
}

// mark ends the lines of a span, if it has any, and tells of a change in what is unobserved.
func (o *reducer) mark(t stream.Time, unobserved stream.Unobserved, hasLines bool) error {
	switch {
	case !slices.Equal(unobserved, o.unobserved):
		o.unobserved = unobserved
		return o.ticks.Write(unobserved.Mark(t), o.out)
	case hasLines:
		return o.ticks.Write(&stream.Event{Time: t, Op: stream.Tick}, o.out)
	}
	return nil
}

// discardSpan empties the lanes of a span that is not written.
func (o *reducer) discardSpan() {
	for _, t := range o.active {
		for l := t.first; l != nil; l = l.sibling() {
			l.reset()
		}
	}
}

// sortActive sorts only the tracks that have joined since the last span.
func (o *reducer) sortActive() {
	old, added := o.active[:o.sorted], o.active[o.sorted:]
	flow.SortByKey(added, func(t *track) string { return t.key })
	if len(old) == 0 || len(added) == 0 {
		return
	}
	merged := o.merged[:0]
	for len(old) > 0 && len(added) > 0 {
		if old[0].key < added[0].key {
			merged, old = append(merged, old[0]), old[1:]
		} else {
			merged, added = append(merged, added[0]), added[1:]
		}
	}
	o.active, o.merged = append(append(merged, old...), added...), o.active
	clear(o.merged)
}

func (o *reducer) writeTrack(t *track, span stretch) (err error) {
	if !o.hasLanes {
		if t.first != nil {
			err = o.writeLane(t, t.first, span)
		}
		return err
	}
	o.inOrder = t.appendSorted(o.inOrder[:0])
	t.first = nil
	for _, l := range o.inOrder {
		if err := o.writeLane(t, l, span); err != nil {
			return err
		}
		if l.group != nil { // it was not dropped
			l.older, t.first = t.first, l
		}
	}
	return nil
}

func (o *reducer) writeLane(t *track, l *lane, span stretch) (err error) {
	if s := o.sheetOf(l); s.life.exists {
		err = o.writeResult(t, l, s, span)
		s.reset()
		return err
	}
	if l.written != nil {
		err = o.mirror.Delete(l.written, span.start)
	}
	o.drop(t, l)
	return err
}

// writeResult writes a lane's results, with the rest of its record.
func (o *reducer) writeResult(t *track, l *lane, s *sheet, span stretch) error {
	// Most of a record is as its last result has it, so if possible only the remainder is compared.
	places := flow.Everywhere
	if t.shape == flat && !o.hasLanes && l.written != nil {
		places = t.unwritten
	}
	isWhole := places == flow.Everywhere
	t.unwritten = 0
	attrs, err := o.restOf(t, places)
	if err != nil {
		return err
	}
	key := t.key
	if o.hasLanes {
		key = l.key(t)
		attrs = o.fold.appendFields(attrs, l.slot)
		for i := range l.labels {
			attrs = put(attrs, o.written[len(o.sources)+i], l.labels[i].Group())
		}
	}
	o.time = o.timeOf(t.class, span, l.slotOrNone())
	for _, of := range o.sources {
		if of.isTotal && o.by == nil {
			o.addAbsence(s, of, span)
		}
		for n, name := range of.resultNames(o.written[of.index]) {
			if v := of.Funcs[n].Result(s.tallies[of.first:of.end], &o.time); v.Kind() != value.Absent || !isWhole {
				attrs = append(attrs, flow.Attr{Name: name, Value: v})
			}
		}
	}
	o.attrs = attrs
	if !isWhole {
		return o.mirror.Update(l.written, o.builder.Whole(span.start, stream.Update, 0, key, attrs).Set)
	}
	if o.isFinal && !o.wroteSpan {
		return o.mirror.Only(span.start, stream.Create, key, attrs)
	}
	if l.written == nil {
		l.written = &flow.Written{}
	}
	return o.mirror.Put(l.written, span.start, key, attrs)
}

func (l *lane) slotOrNone() slot {
	if l.group == nil {
		return slot{}
	}
	return l.slot
}

// restOf returns a record less all that a result replaces, and of a flat one only some places.
// It sets o.written to the path of each selector.
func (o *reducer) restOf(t *track, places flow.Places) ([]flow.Attr, error) {
	if t.shape != nested {
		attrs := o.attrs[:0]
		for i := 0; t.shape == flat && i < len(t.record.Attrs()); i++ {
			if attr := &t.record.Attrs()[i]; places.Has(i) && !slices.Contains(o.fields, attr.Name) {
				attrs = append(attrs, *attr)
			}
		}
		o.written = append(o.written[:0], o.places...)
		return attrs, nil
	}
	r := t.record
	o.removed, o.written = append(o.removed[:0], o.foldPaths...), o.written[:0]
	var elements []stream.Path
	for i, selector := range o.selectors {
		_, path := o.table.Locate(r, i)
		switch {
		case len(path) == 0:
			path = selector.Path()
		case path[len(path)-1].Position == 0:
			o.removed = append(o.removed, path)
		default:
			elements = append(elements, path)
		}
		o.written = append(o.written, path)
	}
	attrs, err := r.Without(o.attrs[:0], o.removed, o.written)
	for _, path := range elements { // whose neighbours must keep their positions
		attrs = put(attrs, path, value.NullValue)
	}
	return attrs, err
}

// put sets a path, unless the value is absent.
func put(attrs []flow.Attr, path stream.Path, v value.Value) []flow.Attr {
	if v.Kind() == value.Absent {
		return attrs
	}
	name := path.String()
	attrs = slices.DeleteFunc(attrs, func(attr flow.Attr) bool { return record.Covers(name, attr.Name) })
	return append(attrs, flow.Attr{Name: name, Value: v})
}

// addAbsence counts the time in which a group had no records as a total of 0, though not as a sample.
func (o *reducer) addAbsence(s *sheet, of *source, span stretch) {
	gone := reduction.Stay{Item: reduction.Item{Kind: reduction.Numeric}, From: s.life.until, Length: o.time.Observed - s.life.lived, Carried: true}
	if s.life.born > span.known {
		gone.From = span.known
	}
	if gone.Length > 0 {
		o.addAlone(s, of, gone)
	}
}

// addAlone adds a stay that is no step of a counter.
func (o *reducer) addAlone(s *sheet, of *source, stay reduction.Stay) {
	o.run = reduction.Run{Stays: append(o.run.Stays[:0], stay)}
	s.add(of, &o.run)
}

// takeNotes finds what a later psi must know of a span's results.
func (o *reducer) takeNotes(span stretch) operator.SpanNotes {
	notes := operator.SpanNotes{Varied: o.varied.since(span.known)}
	if !slices.ContainsFunc(o.sources, func(of *source) bool { return of.mean != nil }) {
		return notes
	}
	for _, t := range o.active {
		for l := t.first; l != nil; l = l.sibling() {
			if l.hasMean {
				o.means--
			}
			s := o.sheetOf(l)
			observed := o.timeOf(t.class, span, l.slotOrNone()).Observed
			l.hasMean = s.life.exists && observed > 0 && o.hasMean(s)
			if l.hasMean {
				o.means++
				notes.Absent += int64(1000 * float64(observed-s.life.lived) / float64(observed))
			}
		}
	}
	notes.Means = o.means
	return notes
}
