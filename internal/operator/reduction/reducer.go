// Package reduction is the table of reducers, from which phi, psi, SQL and their help all take their functions.
// A reducer is a file of its own, which registers it with a state for each axis that it has:
//
//	func init() {
//		register(Reducer{
//			Name: "CNT", Help: "the number of values",
//			overTime:    shared[Tally]((*count).result),
//			overRecords: shared[Summary]((*count).result),
//		})
//	}
//
// Over time the state is a Tally, which takes a path's values in order. Over the records it is a Summary, whose
// values come and go. Reducers of one path that have the same type of state share it.
package reduction

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Reducer is one function.
type Reducer struct {
	Name, Alias string
	// Help says what it gives. It is empty for one that another's Help covers.
	Help string
	// TimeHelp replaces Help over time.
	TimeHelp string
	// takes is the least kind of value that it can use.
	takes Kind
	// Additive is set if its result for no records is 0.
	Additive bool
	// Counts is set if it reads a Run's Moves, and Restarts if it takes a fall for a counter's restart.
	Counts, Restarts bool
	// CountsSamples is set if its result over time depends on how often a value came.
	CountsSamples bool
	// Dated is set if its result is a time, and so differs between spans that are otherwise alike.
	Dated bool

	overTime    *form[Tally]
	overRecords *form[Summary]
}

// A Tally reduces the values that one path held over some time.
type Tally interface {
	// Add takes what came next. It must clone a value to keep it.
	Add(run *Run)
	// Merge takes in the Tally, of the same type, of a later time.
	Merge(later Tally)
	// Reset forgets all values, and may keep the memory.
	Reset()
}

// A Bag is a Tally that grows with the number of distinct values, so that copies of it are dear.
type Bag interface {
	Tally
	isBag()
}

// A Run is what one path did next.
type Run struct {
	Stays []Stay
	Moves
}

// A Stay is a value, and the observed time for which it held. Only at the end of the window can that be none.
type Stay struct {
	Item
	From, Length stream.Time
	// Carried is set if the stay only continues an earlier one.
	Carried bool
	// IsOld is set if its value came with an event that another span or lane has counted.
	IsOld bool
	// IsFinal is set if it outlasts the window.
	IsFinal bool
}

func (s *Stay) isSample() bool { return !s.Carried && s.Kind != Missing }

// A Span is what a result over time needs to know of the time that was reduced.
type Span struct {
	// Observed is its observed length. Polled is the part of that in which a counter's growth was seen as it came.
	Observed, Polled stream.Time
	// Start and End are within the window, and IsFinal is set if that ends with it.
	Start, End stream.Time
	IsFinal    bool
	Zone       *time.Location
}

// A Summary reduces the values that one path has in some records.
type Summary interface {
	// Change replaces the item of one record, and must clone a value to keep it. Seats are small numbers.
	// A record that comes or goes has a Missing item on that side.
	Change(seat int, from, to *Item)
}

// A Divisible is a Summary that can be put together from those of shards of the records.
type Divisible interface {
	Summary
	// AppendPart appends all that Combine needs, without rounding.
	AppendPart(dst []value.Value) []value.Value
	// Combine takes a shard's part in, with sign 1, or out, with sign -1. It reports whether it could read it.
	Combine(seat int, part []value.Value, sign int64) bool
}

// A form is how a reducer works along one axis, with a state of the interface S.
type form[S any] struct {
	newState func() S
	// result returns an absent value if there is none. Over the records, it gets no span.
	result func(state S, span *Span) value.Value
	// sharing is the state's type, or nil if it serves only this reducer.
	sharing reflect.Type
	// takesPairs is set if each value is an array of two, of any kinds.
	takesPairs bool
}

// shared returns the form of a reducer whose state starts as a zero T.
func shared[S, T any](result func(*T, *Span) value.Value) *form[S] {
	f := single[S](func() *T { return new(T) }, result)
	f.sharing = reflect.TypeFor[T]()
	return f
}

// single returns the form of a reducer whose state is its own.
func single[S, T any](newState func() *T, result func(*T, *Span) value.Value) *form[S] {
	return &form[S]{
		newState: func() S { return any(newState()).(S) },
		result:   func(state S, span *Span) value.Value { return result(any(state).(*T), span) },
	}
}

var table []*Reducer

func register(r Reducer) { table = append(table, &r) }

// Find returns the reducer with a name or alias in any letter case, or nil.
func Find(name string) *Reducer {
	for _, r := range table {
		if strings.EqualFold(name, r.Name) || name != "" && strings.EqualFold(name, r.Alias) {
			return r
		}
	}
	return nil
}

// An Axis is what is reduced: time or the records.
type Axis[S any] struct {
	command string
	form    func(*Reducer) *form[S]
	help    func(*Reducer) string
}

// The axes.
var (
	OverTime = Axis[Tally]{"phi", func(r *Reducer) *form[Tally] { return r.overTime }, func(r *Reducer) string {
		if r.TimeHelp != "" {
			return r.TimeHelp
		}
		return r.Help
	}}
	OverRecords = Axis[Summary]{"psi", func(r *Reducer) *form[Summary] { return r.overRecords }, func(r *Reducer) string { return r.Help }}
)

// Has reports whether a reducer, which may be nil, works along the axis.
func (a Axis[S]) Has(r *Reducer) bool { return r != nil && a.form(r) != nil }

// Names lists the reducers of the axis, less the percentiles P1 to P99.
func (a Axis[S]) Names() (names []string) {
	for _, r := range table {
		if a.Has(r) && a.help(r) != "" {
			names = append(names, r.Name)
		}
	}
	return names
}

// Help returns a line for each reducer of the axis.
func (a Axis[S]) Help() string {
	var text strings.Builder
	for _, name := range a.Names() {
		fmt.Fprintf(&text, "   %-13s%s\n", name, a.help(Find(name)))
	}
	return text.String()
}
