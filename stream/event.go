package stream

import (
	"bytes"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

const (
	// Version is the newest stream format that this package reads, and the one it writes.
	Version = 1
	// MaxLine is the size limit of a line, and so of a record, in bytes.
	MaxLine = 64 << 20
	// MaxDepth is the limit on the nesting of a value and on the steps of a path.
	MaxDepth = jsontext.MaxDepth
)

// An Op is the kind of a line.
type Op uint8

// The kinds of line.
const (
	Begin  Op = iota + 1 // opens the window
	State                // one record of the checkpoint
	Create               // a whole record, which replaces a live one
	Update               // removes Unset, then sets Set
	Delete               // the record is gone
	Tick                 // the clock has reached Time; ends the instant
	Span                 // every live record is a result for Time
	End                  // closes the window
)

var opNames = [...]string{"", "begin", "state", "create", "update", "delete", "tick", "span", "end"}

// String returns the op as a line spells it.
func (op Op) String() string {
	if int(op) >= len(opNames) {
		return ""
	}
	return opNames[op]
}

// HasKey reports whether lines of this kind are about one record.
func (op Op) HasKey() bool { return State <= op && op <= Delete }

// IsWhole reports whether lines of this kind carry a whole record.
func (op Op) IsWhole() bool { return op == State || op == Create }

// An Attr is a name with a value.
type Attr struct {
	// Name is a path, spelled as Path.String spells it.
	Name string
	// Value is valid JSON with no white space outside strings.
	Value []byte
}

// An Event is one line of a stream.
//
// Whoever produced an event owns its slices and the bytes of its values, and
// reuses them for the next one. Keep a Clone, not the event. Its strings may
// be kept.
type Event struct {
	Time  Time
	Op    Op
	Key   string
	Set   []Attr
	Unset []string
	// Extra holds the line's other fields, such as begin's tz and live, under
	// their plain names.
	Extra []Attr

	source   source
	verbatim bool
}

// NewBegin returns the first event of a stream. An empty zone means UTC.
func NewBegin(t Time, zone string, live bool) *Event {
	e := &Event{Time: t, Op: Begin}
	if zone != "" {
		e.Extra = append(e.Extra, Attr{"tz", jsontext.Quote(zone)})
	}
	if live {
		e.Extra = append(e.Extra, Attr{"live", []byte("true")})
	}
	return e
}

// Field returns the value of an extra field, or nil.
func (e *Event) Field(name string) []byte {
	for _, field := range slices.Backward(e.Extra) {
		if field.Name == name {
			return field.Value
		}
	}
	return nil
}

// Zone returns the name of the time zone that a begin carries, or "".
func (e *Event) Zone() string {
	if zone := e.Field("tz"); len(zone) > 0 && zone[0] == '"' {
		return string(jsontext.Unquote(zone))
	}
	return ""
}

// Live reports whether a begin opens a stream that is being followed.
func (e *Event) Live() bool { return string(e.Field("live")) == "true" }

// Clone returns a copy that shares no memory with e.
func (e *Event) Clone() *Event {
	return &Event{
		Time: e.Time, Op: e.Op, Key: e.Key,
		Set: CloneAttrs(e.Set), Unset: slices.Clone(e.Unset), Extra: CloneAttrs(e.Extra),
	}
}

// CloneAttrs returns a copy that shares no memory with attrs.
func CloneAttrs(attrs []Attr) []Attr {
	clone := slices.Clone(attrs)
	for i := range clone {
		clone[i].Value = bytes.Clone(clone[i].Value)
	}
	return clone
}

// A Sink takes the events of one stream, in order. An operator is a Sink that
// writes to another. Write must not change e, nor keep it.
type Sink interface {
	Write(e *Event) error
}

// SinkFunc makes a Sink of a function.
type SinkFunc func(e *Event) error

// Write calls f.
func (f SinkFunc) Write(e *Event) error { return f(e) }
