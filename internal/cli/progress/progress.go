// Package progress shows how far a long command has come. It is apart from
// package command so that its library does not link into the operators.
package progress

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/deltapipe/deltapipe/internal/cli/command"
)

// A Bar appears only on a terminal, and only once the work has taken a moment.
type Bar struct {
	out   io.Writer // nil if it is no terminal
	began time.Time
	shown *progressbar.ProgressBar
}

// New returns a Bar for a command's stderr.
func New(stderr io.Writer) *Bar {
	if !command.IsTerminal(stderr) {
		return &Bar{}
	}
	return &Bar{out: stderr, began: time.Now()}
}

// Set moves the bar. A terminal that fails is no reason to stop the work, so it returns no error.
func (b *Bar) Set(done, total int) {
	if b.shown == nil && b.out != nil && time.Since(b.began) > 300*time.Millisecond {
		b.shown = progressbar.NewOptions(total, progressbar.OptionSetWriter(b.out), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	if b.shown != nil {
		_ = b.shown.Set(done)
	}
}

// Clear makes way for a message.
func (b *Bar) Clear() {
	if b.shown != nil {
		_ = b.shown.Clear()
	}
}
