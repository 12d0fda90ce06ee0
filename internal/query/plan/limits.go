package plan

import (
	"io"
	"runtime"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// The budget of a pipeline, which docs/distributed.md states.
const (
	// MaxText is the most bytes in a pipeline, or in the query that it comes from.
	MaxText = 1 << 20

	mostCommands = 100
	mostWords    = 5000 // in one command
	// mostWordBytes is a little less than Linux lets one argument have.
	mostWordBytes = 130_000
	// mostFrames is far more stack than any pipeline that Parse accepts needs.
	mostFrames = 2000
)

// CheckText returns a usage error for a pipeline or a query that is past MaxText.
func CheckText(text, kind string) error {
	if len(text) > MaxText {
		return fault.Usage("the %s is longer than the limit of %d MiB; for a long list of values, ingest them as a class and join it", kind, MaxText>>20)
	}
	return nil
}

// CheckSize returns a usage error for a pipeline that is too large to start, or for Parse to read.
func (p Pipeline) CheckSize() error {
	for _, call := range p {
		words := call.Words()
		if len(words) > mostWords {
			return fault.Usage("%s would have more than the limit of %d arguments; ask for less at a time", call.Name, mostWords)
		}
		for _, word := range words {
			if len(word) > mostWordBytes {
				return fault.At(word, 0, "this argument of %s is longer than the limit of %d bytes; for a long list of values, ingest them as a class and join it", call.Name, mostWordBytes)
			}
		}
	}
	return CheckText(p.String(), "pipeline")
}

// A shallowReader fails once its caller's stack is deep. The shell's parser has no
// limit of its own, and goes a level down for each (, $( or if that it reads.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(buffer []byte) (int, error) {
	if runtime.Callers(mostFrames, make([]uintptr, 1)) > 0 {
		return 0, fault.Usage("the pipeline is nested too deeply; it takes only operators joined by |, so quote a condition that holds parentheses")
	}
	return r.Reader.Read(buffer)
}
