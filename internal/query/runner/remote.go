package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/base/sibling"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// A remote engine runs tasks as shell scripts. It leaves the output and the messages
// of task i in outputOf(dir, i) and messagesOf(dir, i), and returns a *taskError if a task is to blame.
type remote func(ctx context.Context, tasks []plan.Task, dir string) error

func (r remote) run(ctx context.Context, tasks []plan.Task, use func([]result) error) (err error) {
	dir, err := os.MkdirTemp("", "deltapipe-")
	if err != nil {
		return fmt.Errorf("%w; point TMPDIR at a directory with room", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := r(ctx, tasks, dir); err != nil {
		return err
	}
	results := make([]result, len(tasks))
	for i, task := range tasks {
		file, err := os.Open(outputOf(dir, i))
		if err != nil {
			return failureOf(dir, i, task.Host, err.Error())
		}
		defer func() { _ = file.Close() }() // it was only read
		if results[i], err = resultOf(file, messagesOf(dir, i)); err != nil {
			return err
		}
		if task.Pipeline[0].Name == "tau" && !isWhole(file) {
			return failureOf(dir, i, task.Host, "its output has no end line; check that the host has sh, base64 and deltapipe, and that TMPDIR has room")
		}
	}
	return use(results)
}

func resultOf(output *os.File, messages string) (result, error) {
	stderr, err := os.ReadFile(messages)
	return result{output: func() io.Reader { return io.NewSectionReader(output, 0, math.MaxInt64) }, warnings: fault.ReadMessages(stderr)}, err
}

// isWhole reports whether a task's output stops with an end line. An exit
// status that has crossed a network is not trusted with that.
func isWhole(file *os.File) bool {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return false
	}
	tail := make([]byte, min(size, 256))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return false
	}
	tail = bytes.TrimSpace(tail)
	last, err := new(stream.Decoder).Decode(tail[bytes.LastIndexByte(tail, '\n')+1:])
	return err == nil && last.Op == stream.End
}

func outputOf(dir string, task int) string   { return filepath.Join(dir, strconv.Itoa(task)) }
func messagesOf(dir string, task int) string { return outputOf(dir, task) + ".err" }

// failureOf words the failure of a task that a shell ran.
func failureOf(dir string, task int, host, otherwise string) error {
	messages, _ := os.ReadFile(messagesOf(dir, task)) // there are none if it never started
	if reason := fault.Readable(messages); reason != "" {
		otherwise = reason
	}
	return &taskError{task, host, errors.New(otherwise)}
}

// scriptsOf spells tasks for the sh of another machine. That looks for deltapipe
// where it is here and then on its PATH, and deltapipe finds our operators, whose
// short names other programs have too.
func scriptsOf(tasks []plan.Task) ([]string, error) {
	self, err := sibling.Path("deltapipe")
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
		scripts[i] = setup + serverOf(task.Pipeline[0].Value("db")) + strings.Join(stages, " | ")
	}
	return scripts, nil
}

// serverOf tells a worker where a bucket is, unless it has a setting of its own. Credentials never travel.
func serverOf(db string) (setup string) {
	for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION"} {
		if value := os.Getenv(name); value != "" && bucket.IsWritable(db) {
			setup += fmt.Sprintf(`[ -n "$%s" ] || export %[1]s=%s; `, name, shell.Quote(value))
		}
	}
	return setup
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
