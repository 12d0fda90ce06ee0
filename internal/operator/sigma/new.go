package sigma

import (
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// Dynamic judges after each delta.
const Dynamic = afterEachDelta

// New returns the operator for some conditions.
func New(args []string, m mode, out stream.Sink, warn fault.Warn) (stream.Sink, error) {
	return fromCall(operator.Call{Args: args}.WithSwitch(string(m)), operator.Env{Out: out, Warn: warn})
}
