package mu

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A Source is one of the streams to merge.
type Source struct {
	// IsDealt is set if the sources are the shares of one stream: no two have a key in common, and all have the same other lines.
	IsDealt bool

	name   string
	next   func() (*flow.Event, error)
	locate func(error) error // adds the place of the latest event
}

// FromLines returns the source for a stream of text.
func FromLines(reader *stream.Reader) Source {
	var typer flow.Typer
	next := func() (*flow.Event, error) {
		for {
			line, err := reader.Next()
			if err != nil {
				return nil, err
			}
			if e := typer.Type(line); e != nil {
				return e, nil
			}
		}
	}
	return Source{name: reader.Name, next: next, locate: reader.Locate}
}

// FromTape returns the source for a stream that this process made.
func FromTape(name string, tape *flow.Tape) Source {
	return Source{name: name, next: tape.Play().Next, locate: func(err error) error { return fmt.Errorf("%s: %w", name, err) }}
}

// An input is a source whose begin line has been read. It is read one event ahead.
type input struct {
	Source
	number int // among those of its window
	begin  *stream.Event
	head   *flow.Event // nil once it is taken
	// ids has the number that each of its live keys has among those of all the inputs, plus one.
	ids flow.ByID[flow.ID]
	// observation is that of its last mark.
	observation operator.Observation
	// waiting is set while another input must delete a key before this one can create it.
	waiting bool
}

func (in *input) peek() (e *flow.Event, err error) {
	if in.head == nil {
		in.head, err = in.next()
	}
	return in.head, err
}

// take returns the event that peek has read, which is valid until the next is.
func (in *input) take() *flow.Event {
	e := in.head
	in.head = nil
	return e
}
