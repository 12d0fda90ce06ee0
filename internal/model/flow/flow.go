// Package flow is the stream inside one process: values are typed, keys are numbered, and
// one update can carry many changes of a record. An operator that counts changes of load is:
//
//	table := flow.NewTable([]*record.Selector{load}, false)
//	sink := flow.SinkFunc(func(e *flow.Event) error {
//		if !e.Op.HasKey() {
//			return nil
//		}
//		_, err := table.Take(e)
//		changes += len(table.Points(0))
//		return err
//	})
//	err := stream.Copy(flow.FromStream(sink), reader)
//
// FromStream and ToStream undo each other, so operators that are chained in one
// process hand over events directly, and no number is spelled between them.
package flow

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Point is a value, and the time from which it holds.
type Point struct {
	Time  stream.Time
	Value value.Value
}

// A Field is what an event sets one attribute to: one point, or in a run several with rising times.
type Field struct {
	Name   string
	Points []Point
}

// AppendField fills in a new field where it lies. To append one that was only just put together makes the processor wait.
func AppendField(fields []Field, name string, points []Point) []Field {
	fields = append(fields, Field{})
	f := &fields[len(fields)-1]
	f.Name, f.Points = name, points
	return fields
}

// Last returns the value that the attribute is left with.
func (f *Field) Last() value.Value { return f.Points[len(f.Points)-1].Value }

// An ID numbers a live key, from its state or create line through its delete. It is then
// given to another key, so the numbers stay as small as the count of live records.
type ID int32

// An Event is one line of a stream, or a run: successive updates of one record, which unset
// nothing and have different times. Only a sink with a Horizon gets runs.
//
// No update or delete is about a key that is not live. The producer of an event owns its
// memory and reuses it, so a sink must not change the event, and must clone a value to keep it.
type Event struct {
	Time stream.Time // of its first line
	Op   stream.Op
	// IsOnly may be set for a whole record if no other line is about its key, so that a sink need not remember it.
	IsOnly bool
	ID     ID
	Key    string
	// Set has the attributes of a run in the order in which they are first set.
	Set   []Field
	Unset []string
	Extra []stream.Attr

	// line is the one that the event was made of, unless self shows that this is a copy, which may have been changed.
	line *stream.Event
	self *Event
}

// Renumbered makes a copy of e whose key has another number, and returns it.
func (e *Event) Renumbered(id ID, copied *Event) *Event {
	*copied = *e
	copied.ID, copied.self = id, nil
	if e.self == e {
		copied.self = copied
	}
	return copied
}

// NotOnly returns e, or a copy of it without IsOnly. It is for an operator that may add lines about the key.
func (e *Event) NotOnly(copied *Event) *Event {
	if !e.IsOnly {
		return e
	}
	e.Renumbered(e.ID, copied).IsOnly = false
	return copied
}

// Keyless returns the event for a line that is about no record. The two share their memory.
func Keyless(line *stream.Event) *Event {
	return &Event{Time: line.Time, Op: line.Op, Extra: line.Extra}
}

// Line undoes Keyless.
func (e *Event) Line() *stream.Event {
	return &stream.Event{Time: e.Time, Op: e.Op, Extra: e.Extra}
}

// A Sink takes the events of one stream.
type Sink interface {
	Take(e *Event) error
}

// SinkFunc makes a Sink of a function.
type SinkFunc func(e *Event) error

// Take calls f.
func (f SinkFunc) Take(e *Event) error { return f(e) }

// A Horizon cuts time into stretches: it returns the end of the one that has t. It may be called from any goroutine.
//
// A sink that has one needs, within a stretch, only the order of each record's own lines. So it
// can get one record after another, with runs. Neither crosses a line that is about no record.
type Horizon = func(t stream.Time) stream.Time

// Endless is the Horizon of a sink that needs only each record's own order.
func Endless(stream.Time) stream.Time { return stream.MaxTime + 1 }

// HorizonOf returns the result of a sink's Horizon method, or nil if the sink needs
// every line in its place. It is asked once the sink has taken the begin line.
func HorizonOf(sink Sink) Horizon {
	if s, ok := sink.(interface{ Horizon() Horizon }); ok {
		return s.Horizon()
	}
	return nil
}

// IgnoresOrder returns the result of a sink's IgnoresOrder method, if it has one. That tells that nothing
// depends on the order of the records within an instant, so that they need not be sorted.
func IgnoresOrder(sink Sink) bool {
	s, ok := sink.(interface{ IgnoresOrder() bool })
	return ok && s.IgnoresOrder()
}

// CutAt returns a horizon whose stretches also end at some times, which must be in order. It leaves nil as it is.
func CutAt(horizon Horizon, times ...stream.Time) Horizon {
	if horizon == nil {
		return nil
	}
	return func(t stream.Time) stream.Time {
		if next, _ := slices.BinarySearch(times, t+1); next < len(times) {
			return min(horizon(t), times[next])
		}
		return horizon(t)
	}
}

// ByID holds an operator's state for each live key. The zero value is ready to use.
type ByID[T any] []T

// At returns the state of a key, which is zero at first. The pointer is valid until the next call.
func (s *ByID[T]) At(id ID) *T {
	if int(id) >= len(*s) {
		s.grow(id)
	}
	return &(*s)[id]
}

// grow doubles the room. append would add only a quarter to a long slice, which copies it five times over.
func (s *ByID[T]) grow(id ID) {
	if int(id) >= cap(*s) {
		*s = withRoom(*s, max(16, 2*int(id)))
	}
	*s = (*s)[:id+1]
}

// withRoom returns s with a capacity of at least n. Unlike slices.Grow, it leaves fresh memory untouched.
func withRoom[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s
	}
	return append(make([]T, 0, n), s...)
}
