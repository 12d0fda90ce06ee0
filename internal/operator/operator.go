// Package operator is how an operator describes itself, to its own command and to the planner:
//
//	call := operator.Call{Name: "phi", Args: []string{"h1", "load,MAX"}}
//	op, err := phi.Definition.New(call, operator.Env{Out: out, Warn: warn})
//	err = stream.Copy(op, in)
//
// Each operator is a package below this one, and package catalog lists them.
package operator

import (
	"io"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A Definition is what holds for every call of an operator.
type Definition struct {
	Name string
	// Form shows the arguments, as in "PATH,FUNC…".
	Form  string
	Role  Role
	Flags []Flag
	// New checks a call, and returns the operator that it asks for. A Source has none.
	New func(call Call, env Env) (Operator, error)
}

// A Role is an operator's place in a pipeline.
type Role uint8

// The roles.
const (
	Filter  Role = iota // reads a stream and writes one
	Source              // reads no stream, and so comes first
	Printer             // writes no stream, and so comes last
)

// An Env is where an operator's output goes.
type Env struct {
	// Out is for a Filter.
	Out stream.Sink
	// Text is for a Printer, and Terminal tells whether it is one.
	Text     io.Writer
	Terminal bool
	Warn     fault.Warn
	// Then has the traits of all the later operators, if they are known.
	Then []Traits
	// Recall is set if the input is only the last part of the window. An operator calls it if a result
	// at some time depends on the input since an earlier one, and stops if that is an error.
	Recall func(since, at stream.Time) error
}

// An Operator takes the events of one stream.
type Operator struct {
	stream.Sink
	Traits
	// Flush, if set, writes out what is complete after the input has failed.
	Flush func() error
}

// Describe checks a call, and returns its traits.
func (d Definition) Describe(call Call) (Traits, error) {
	nowhere := stream.SinkFunc(func(*stream.Event) error { return nil })
	op, err := d.New(call, Env{Out: nowhere, Text: io.Discard, Warn: fault.Quiet})
	return op.Traits, err
}

// Flag finds a flag by its name or alias.
func (d Definition) Flag(name string) (flag Flag, found bool) {
	i := slices.IndexFunc(d.Flags, func(f Flag) bool { return f.Name == name || f.Alias == name && name != "" })
	if i < 0 {
		return flag, false
	}
	return d.Flags[i], true
}
