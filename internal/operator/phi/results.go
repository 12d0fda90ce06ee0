package phi

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// results is the output side of the operator, with its reused buffers.
type results struct {
	out        stream.Sink
	mirror     *record.Mirror
	lastLength stream.Time

	attrs            []stream.Attr
	removed, written []stream.Path
	values           []byte
}

// finishSpan writes the result of the current span, which stops at end. A
// record that was quiet for two spans of one length has nothing new to say.
func (o *reducer) finishSpan(end stream.Time) error {
	start, length := o.spans.start, end-o.spans.known
	if length != o.lastLength {
		o.lastLength = length
		for t := range o.tracks.All() {
			o.open(t)
		}
	}
	if err := o.out.Write(&stream.Event{Time: start, Op: stream.Span}); err != nil {
		return err
	}
	slices.SortFunc(o.active, func(a, b *track) int { return strings.Compare(a.Key(), b.Key()) })
	for _, t := range o.active {
		o.open(t)
		if err := o.writeResult(t, end); err != nil {
			return err
		}
		if t.active = t.changed && t.counts; !t.counts {
			o.tracks.Delete(t.Key())
		}
	}
	o.active = slices.DeleteFunc(o.active, func(t *track) bool { return !t.active })
	return o.out.Write(&stream.Event{Time: start, Op: stream.Tick})
}

func (o *reducer) writeResult(t *track, end stream.Time) error {
	if !t.counts {
		return o.mirror.Delete(o.spans.start, t.Key())
	}
	o.removed, o.written = o.removed[:0], o.written[:0]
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
	o.values = o.values[:0]
	for i, of := range o.sources {
		s := &t.series[i]
		s.enter(of)
		s.advance(of, end)
		if path := s.path; len(path) > 0 && path[len(path)-1].Position > 0 {
			attrs = blank(attrs, path.String())
		}
		for n, name := range of.resultNames(o.written[i]) {
			from := len(o.values)
			if o.values = s.appendResult(o.values, of.Funcs[n].Name, end-o.spans.known); len(o.values) > from {
				attrs = append(attrs, stream.Attr{Name: name, Value: slices.Clip(o.values[from:])})
			}
		}
	}
	o.attrs = attrs
	return o.mirror.Put(o.spans.start, t.Key(), attrs)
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
