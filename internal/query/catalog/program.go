package catalog

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/sibling"
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// OwnArgs is the Form of an operator that runs as its own program, and so reads its arguments itself.
const OwnArgs = "ARGS…"

// program describes a command whose libraries would slow the start of every query if it were linked in.
func program(name string, role operator.Role, flags ...operator.Flag) operator.Definition {
	return operator.Definition{Name: name, Form: OwnArgs, Role: role, Flags: flags, New: func(call operator.Call, env operator.Env) (operator.Operator, error) {
		traits := operator.Traits{Memory: operator.Memory{WaitsForEnd: true}}
		return operator.Operator{Sink: &child{call: call, env: env, role: role}, Traits: traits}, nil
	}}
}

// A child feeds a stream to a program. What a filter writes waits on disk
// until the end, so that the later operators stay on the caller's goroutine.
type child struct {
	call operator.Call
	env  operator.Env
	role operator.Role

	cmd    *exec.Cmd
	stdin  io.Closer
	lines  *stream.Writer
	stdout spool.Spool
	stderr bytes.Buffer
}

func (c *child) Write(e *stream.Event) error {
	if e.Op == stream.Begin {
		if err := c.start(); err != nil {
			return err
		}
	}
	writeErr := c.lines.Write(e)
	if writeErr == nil && e.Op != stream.End {
		return nil
	}
	defer c.stdout.Close()
	// If the program has stopped reading, it knows best why.
	if err := c.wait(); err != nil {
		return err
	}
	if writeErr != nil || c.role == operator.Printer {
		return writeErr
	}
	return stream.Copy(c.env.Out, stream.NewReader(c.stdout.Reader()))
}

func (c *child) start() error {
	path, err := sibling.Path(c.call.Name)
	if err != nil {
		return err
	}
	c.cmd = exec.Command(path, c.call.Args...)
	if zone := c.call.Value(operator.ZoneFlag.Name); zone != "" { // its own --tz wins
		c.cmd.Env = append(os.Environ(), "DELTAPIPE_TZ="+zone)
	}
	c.cmd.Stdout, c.cmd.Stderr = &c.stdout, &c.stderr
	if c.env.Terminal && c.role == operator.Printer {
		c.cmd.Stdout = os.Stdout
	} else if c.role == operator.Printer {
		c.cmd.Stdout = c.env.Text
	}
	stdin, err := c.cmd.StdinPipe()
	if err != nil {
		return err
	}
	c.stdin, c.lines = stdin, stream.NewWriter(stdin)
	return c.cmd.Start()
}

// wait passes on the program's warnings, and returns its last words as an error with its exit status.
func (c *child) wait() error {
	_ = c.stdin.Close() // a pipe buffers nothing that could be lost
	err := c.cmd.Wait()
	var message string
	for line := range strings.Lines(c.stderr.String()) {
		if command, rest, _ := strings.Cut(line, ": "); strings.HasPrefix(command, c.call.Name) {
			line = rest
		}
		if warning, ok := strings.CutPrefix(line, "warning: "); ok {
			c.env.Warn.Printf("%s", strings.TrimSpace(warning))
		} else {
			message += line
		}
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && message != "" {
		return fault.WithStatus(exit.ExitCode(), errors.New(strings.TrimSpace(message)))
	}
	return err
}
