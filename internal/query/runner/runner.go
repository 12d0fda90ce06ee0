// Package runner runs plans. It has no scheduler and no protocol of its own:
// tasks go to this machine's cores, to GNU parallel or to Spark.
//
// Every task finishes, and its stream is on this machine's disk, before the
// merge starts. So a query that loses a task prints no row at all.
package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// An Engine runs tasks.
type Engine interface {
	// Run leaves the output and the messages of task i in outputOf(dir, i) and
	// messagesOf(dir, i). It returns a *taskError if a task is to blame.
	Run(ctx context.Context, tasks []plan.Task, dir string) error
	// Parts is a number of tasks that keeps the engine busy.
	Parts() int
}

// The names are those that GNU parallel's --results gives.
func outputOf(dir string, task int) string   { return filepath.Join(dir, strconv.Itoa(task)) }
func messagesOf(dir string, task int) string { return outputOf(dir, task) + ".err" }

type taskError struct {
	task int
	host string
	error
}

func (e *taskError) Unwrap() error { return e.error }

// failureOf words the failure of a task that a shell ran.
func failureOf(dir string, task int, host, otherwise string) error {
	messages, _ := os.ReadFile(messagesOf(dir, task)) // there are none if it never started
	if reason := fault.Readable(messages); reason != "" {
		otherwise = reason
	}
	return &taskError{task, host, errors.New(otherwise)}
}

// Local runs as many tasks at a time as this machine has cores.
type Local struct{}

// Parts is the number of cores.
func (Local) Parts() int { return runtime.GOMAXPROCS(0) }

// Run stops at the first task that fails.
func (l Local) Run(ctx context.Context, tasks []plan.Task, dir string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(l.Parts())
	for i, task := range tasks {
		group.Go(func() error {
			output, err := os.Create(outputOf(dir, i))
			if err != nil {
				return err
			}
			var messages bytes.Buffer
			if err := errors.Join(pipe(ctx, task.Pipeline, output, &messages), output.Close()); err != nil {
				return &taskError{task: i, error: err}
			}
			return os.WriteFile(messagesOf(dir, i), messages.Bytes(), 0o600)
		})
	}
	return group.Wait()
}

// scriptsOf spells tasks for the sh of another machine. That looks for deltapipe
// where it is here and then on its PATH, and deltapipe finds our operators, whose
// short names other programs have too.
func scriptsOf(tasks []plan.Task) ([]string, error) {
	self, err := Sibling("deltapipe")
	if err != nil {
		return nil, err
	}
	setup := fmt.Sprintf(`PATH=%s:"$PATH" DELTAPIPE_TZ=%s %s=1; export PATH DELTAPIPE_TZ %[3]s; `,
		shell.Quote(filepath.Dir(self)), shell.Quote(os.Getenv("DELTAPIPE_TZ")), fault.CodedVariable)
	scripts := make([]string, len(tasks))
	for i, task := range tasks {
		stages := make([]string, len(task.Pipeline))
		for n, stage := range task.Pipeline {
			stages[n] = "deltapipe " + stage.String()
		}
		scripts[i] = setup + strings.Join(stages, " | ")
	}
	return scripts, nil
}

// outside prepares another program, which gets the chance to stop its own workers if ctx ends.
func outside(ctx context.Context, name, cure string, args ...string) (*exec.Cmd, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, fmt.Errorf("%s is not on PATH; %s", name, cure)
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	return cmd, nil
}

// lastLines returns the end of a program's log, which is where it says why it stopped.
func lastLines(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}
