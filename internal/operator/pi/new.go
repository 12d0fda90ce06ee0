package pi

import (
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are pi's arguments.
type Options struct{ Args []string }

// New returns the operator.
func New(options Options, out stream.Sink, warn fault.Warn) (stream.Sink, error) {
	return fromCall(operator.Call{Args: options.Args}, operator.Env{Out: out, Warn: warn})
}
