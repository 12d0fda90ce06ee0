package flow

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// FromStream returns a sink for lines, which numbers their keys and types their values for out.
func FromStream(out Sink) stream.Sink {
	if spelling, ok := out.(*toStream); ok {
		return spelling.out
	}
	f := &fromStream{out: out}
	f.event.from = f
	return f
}

// ToStream returns a sink that spells its events for out.
func ToStream(out stream.Sink) Sink {
	if typing, ok := out.(*fromStream); ok {
		return typing.out
	}
	return &toStream{out: out}
}

type fromStream struct {
	out  Sink
	live *record.Index[ID] // large, so it is made only for a sink that does get lines
	ids  IDs

	line   *stream.Event
	event  Event
	points []Point
}

func (f *fromStream) Write(line *stream.Event) error {
	e := &f.event
	if line.Op.HasKey() && !f.number(line, &e.ID) {
		return nil
	}
	f.line = line
	e.Time, e.Op, e.Key, e.Unset, e.Extra = line.Time, line.Op, line.Key, line.Unset, line.Extra
	if n := len(line.Set); n > len(f.points) {
		f.points, e.Set = make([]Point, n), make([]Field, n)
		for i := range e.Set {
			e.Set[i].Points = f.points[i : i+1 : i+1]
		}
	}
	e.Set = e.Set[:len(line.Set)]
	for i := range line.Set {
		e.Set[i].Name = line.Set[i].Name
		f.points[i] = Point{line.Time, value.Of(line.Set[i].Value)}
	}
	return f.out.Take(e)
}

// number finds the ID of a line's key. It returns false for a change of a record that is not live.
func (f *fromStream) number(line *stream.Event, id *ID) bool {
	if f.live == nil {
		f.live = &record.Index[ID]{}
	}
	known := f.live.Get(line.Key)
	if known == nil {
		if !line.Op.IsWhole() {
			return false
		}
		known = f.live.Put(line.Key, f.ids.New())
	}
	*id = *known
	if line.Op == stream.Delete {
		f.live.Delete(line.Key)
		f.ids.Free(*id)
	}
	return true
}

type toStream struct {
	out stream.Sink
	Speller
}

func (t *toStream) Take(e *Event) error { return t.out.Write(t.Spell(e)) }

// A Speller turns events into lines. The zero value is ready to use.
type Speller struct {
	line stream.Event
	text []byte
}

// Spell returns the line of an event that is no run. It is valid as long as e is, and until the next call.
func (s *Speller) Spell(e *Event) *stream.Event {
	if e.from != nil && e == &e.from.event {
		return e.from.line.Verbatim()
	}
	line := &s.line
	line.Time, line.Op, line.Key, line.Unset, line.Extra = e.Time, e.Op, e.Key, e.Unset, e.Extra
	line.Set, s.text = line.Set[:0], s.text[:0]
	for i := range e.Set {
		line.Set = append(line.Set, stream.Attr{Name: e.Set[i].Name, Value: spell(e.Set[i].Last(), &s.text)})
	}
	return line
}

// spell returns v's text. That of a decimal is appended to a buffer.
func spell(v value.Value, buffer *[]byte) []byte {
	if _, _, isDecimal := v.Decimal(); !isDecimal {
		return v.JSON()
	}
	start := len(*buffer)
	*buffer = v.AppendJSON(*buffer)
	return slices.Clip((*buffer)[start:])
}
