package phi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// results is the output side of the operator, with its reused buffers.
type results struct {
	out        stream.Sink
	mirror     *record.Mirror
	lastLength stream.Time

	outcomes         []outcome // one for each source
	attrs            []stream.Attr
	removed, written []stream.Path
	values           []byte
}

// writeSpan writes the results of a span, whose number is that of its first
// step. A record that was quiet for two spans of one length has nothing new to say.
func (o *reducer) writeSpan(span stretch) error {
	if length := span.end - span.known; length != o.lastLength {
		o.lastLength = length
		for t := range o.tracks.All() {
			o.open(t)
		}
	}
	if err := o.out.Write(&stream.Event{Time: span.start, Op: stream.Span}); err != nil {
		return err
	}
	slices.SortFunc(o.active, func(a, b *track) int { return strings.Compare(a.Key(), b.Key()) })
	write := o.writePiece
	if o.usesLanes() {
		write = o.writeLanes
	}
	for _, t := range o.active {
		counts, err := write(t, span)
		if err != nil {
			return err
		}
		for i, of := range o.sources {
			of.finishRecord(&t.series[i], span)
		}
		if t.active = counts && (t.changedIn >= span.number || o.restless); !counts {
			o.tracks.Delete(t.Key())
		}
	}
	o.active = slices.DeleteFunc(o.active, func(t *track) bool { return !t.active })
	for _, of := range o.sources {
		of.finishSpan(span)
	}
	return o.out.Write(&stream.Event{Time: span.start, Op: stream.Tick})
}

// writePiece writes a record's result for a span that is just the current piece.
func (o *reducer) writePiece(t *track, span stretch) (counts bool, err error) {
	if o.open(t); !t.counts {
		return false, o.mirror.Delete(span.start, t.Key())
	}
	o.leave(t, span.end)
	for i, of := range o.sources {
		s, r := &t.series[i], &o.outcomes[i]
		if of.distinct || of.ranks {
			r.bag = s.bag
		}
		s.entry.start(of, &r.tally, &r.bag)
		r.join(of, &s.tally)
	}
	return true, o.writeResult(t, t.Key(), slot{}, span.start, span.end-span.known)
}

// writeLanes writes a record's results for a span of several pieces, one for each slot.
func (o *reducer) writeLanes(t *track, span stretch) (counts bool, err error) {
	o.open(t)
	if o.fold == nil {
		o.shelve(t, &o.piece, span.end)
	}
	for _, l := range t.lanes {
		for i, of := range o.sources {
			l.queues[i].dropBefore(of, span.number)
		}
		if l.countedIn < span.number {
			err = o.mirror.Delete(span.start, l.key)
		} else {
			counts, err = true, o.writeLane(t, l, span)
		}
		if err != nil {
			return counts, err
		}
	}
	return counts, nil
}

func (o *reducer) writeLane(t *track, l *lane, span stretch) error {
	for i, of := range o.sources {
		l.queues[i].total(of, &o.outcomes[i])
	}
	length := span.end - span.known
	if o.fold != nil {
		length = o.slotTimes[l.slot]
	}
	return o.writeResult(t, l.key, l.slot, span.start, length)
}

// writeResult writes o.outcomes, with the rest of the record.
func (o *reducer) writeResult(t *track, key string, in slot, start, length stream.Time) error {
	o.removed, o.written = append(o.removed[:0], o.foldPaths...), o.written[:0]
	for i := range t.series {
		o.written = append(o.written, o.sources[i].place(t.series[i].path))
		if path := t.series[i].path; len(path) > 0 && path[len(path)-1].Position == 0 {
			o.removed = append(o.removed, path)
		}
	}
	attrs, err := o.columns.Whole(&t.Lazy).Without(o.attrs[:0], o.removed, o.written)
	if err != nil {
		return err
	}
	attrs, o.values = o.fold.appendFields(attrs, in), o.values[:0]
	for i, of := range o.sources {
		s, r := &t.series[i], &o.outcomes[i]
		if r.length, r.zone, r.current = length, o.grid.Zone, (number.Number{}); s.isNumber {
			r.current = s.number
		}
		of.examine(t.Key(), r)
		if path := s.path; len(path) > 0 && path[len(path)-1].Position > 0 {
			attrs = blank(attrs, path.String())
		}
		for n, name := range of.resultNames(o.written[i]) {
			from := len(o.values)
			if o.values = r.appendResult(o.values, of.Funcs[n].Name); len(o.values) > from {
				attrs = append(attrs, stream.Attr{Name: name, Value: slices.Clip(o.values[from:])})
			}
		}
	}
	o.attrs = attrs
	return o.mirror.Put(start, key, attrs)
}

// blank empties an element of an array, whose neighbours must keep their positions.
func blank(attrs []stream.Attr, name string) []stream.Attr {
	attrs = slices.DeleteFunc(attrs, func(attr stream.Attr) bool { return record.Covers(name, attr.Name) })
	return append(attrs, stream.Attr{Name: name, Value: []byte("null")})
}

// place returns where the results go, given where the path was found.
func (s *source) place(found stream.Path) stream.Path {
	if found == nil {
		return s.Path()
	}
	return found
}

// resultNames returns the attribute of each function's result.
func (s *source) resultNames(found stream.Path) []string {
	if s.names == nil || !slices.Equal(found, s.namedFor) {
		s.namedFor, s.names = found, nil
		for _, f := range s.Funcs {
			s.names = append(s.names, f.Result(found).String())
		}
	}
	return s.names
}
