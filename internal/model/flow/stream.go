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
	return &fromStream{out: out}
}

// ToStream returns a sink that spells its events for out.
func ToStream(out stream.Sink) Sink {
	if typing, ok := out.(*fromStream); ok {
		return typing.out
	}
	return &toStream{out: out}
}

// Spells reports whether a sink turns its events into lines.
func Spells(sink Sink) bool {
	_, ok := sink.(*toStream)
	return ok
}

type fromStream struct {
	out Sink
	Typer
}

func (f *fromStream) Write(line *stream.Event) error { return f.Give(line, f.out) }

// Narrow returns a sink that gives out only what some selectors read of an update, so that the rest is never typed.
// Whole records stay whole, since their other names help to find a mistyped path.
func Narrow(out stream.Sink, selectors []*record.Selector) stream.Sink {
	return &narrowing{out: out, uses: newUses(selectors)}
}

type narrowing struct {
	out stream.Sink
	uses
	// update is the latest line that was passed on, unless it has no Op.
	update stream.Event
}

func (n *narrowing) Write(line *stream.Event) error {
	u := &n.update
	if line.Op != stream.Update {
		u.Op = 0
		return n.out.Write(line)
	}
	u.Set = slices.Grow(u.Set[:0], len(line.Set))
	for i := range line.Set {
		if attr, at := &line.Set[i], len(u.Set); n.of(attr.Name).routes != nil {
			u.Set = u.Set[:at+1]
			u.Set[at].Name, u.Set[at].Value = attr.Name, attr.Value
		}
	}
	if len(u.Set)+len(line.Unset) == 0 && u.Op == stream.Update && u.Time == line.Time { // it does not even move the clock
		return nil
	}
	u.Time, u.Op, u.Key, u.Unset, u.Extra = line.Time, line.Op, line.Key, line.Unset, line.Extra
	return n.out.Write(u)
}

// A Typer turns the lines of one stream into events. The zero value is ready to use.
type Typer struct {
	Keys Keys

	shelf  *Shelf // or nil
	event  Event
	points []Point
}

// Give hands a sink the event of a line, if it has one.
func (t *Typer) Give(line *stream.Event, sink Sink) error {
	if e := t.Type(line); e != nil {
		return sink.Take(e)
	}
	return nil
}

// Type returns the event of a line, or nil if that changes a record that is not live.
// It is valid as long as the line is, and until the next call.
func (t *Typer) Type(line *stream.Event) *Event {
	e, set := &t.event, line.Set
	if line.Op.HasKey() {
		var ok bool
		if e.ID, ok = t.Keys.take(line); !ok {
			return nil
		}
		if t.shelf != nil {
			set = t.shelf.sift(e.ID, line)
		}
	}
	e.line, e.self = line, e
	e.Time, e.Op, e.Key, e.Unset, e.Extra = line.Time, line.Op, line.Key, line.Unset, line.Extra
	if n := len(set); n > len(t.points) {
		t.points, e.Set = make([]Point, n), make([]Field, n)
		for i := range e.Set {
			e.Set[i].Points = t.points[i : i+1 : i+1]
		}
	}
	e.Set = e.Set[:len(set)]
	for i := range set {
		e.Set[i].Name = set[i].Name
		t.points[i] = Point{line.Time, value.Of(set[i].Value)}
	}
	return e
}

type toStream struct {
	out stream.Sink
	Speller
}

func (t *toStream) Take(e *Event) error { return t.out.Write(t.Spell(e)) }

// A Speller turns events into lines. The zero value is ready to use.
type Speller struct {
	line  stream.Event
	extra []stream.Attr
	text  []byte
}

// Spell returns the line of an event that is no run. It is valid as long as e is, and until the next call.
func (s *Speller) Spell(e *Event) *stream.Event {
	if e.self == e {
		return e.line.Verbatim()
	}
	line := &s.line
	line.Time, line.Op, line.Key, line.Unset, line.Extra = e.Time, e.Op, e.Key, e.Unset, e.Extra
	line.Set, s.extra, s.text = slices.Grow(line.Set[:0], len(e.Set))[:len(e.Set)], s.extra[:0], s.text[:0]
	for i := range e.Set {
		line.Set[i].Name, line.Set[i].Value = e.Set[i].Name, spell(e.Set[i].Last(), &s.text)
	}
	return line
}

// AddExtra gives one more field to the latest line, whose event had none.
func (s *Speller) AddExtra(name string, v value.Value) {
	s.extra = append(s.extra, stream.Attr{Name: name, Value: spell(v, &s.text)})
	s.line.Extra = s.extra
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
