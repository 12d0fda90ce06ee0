package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// A process is one running stage.
type process struct {
	*exec.Cmd
	name     string
	messages bytes.Buffer
}

// Pipe runs a pipeline on this machine, without a shell, and then writes its
// warnings. If it fails, the error is that of the stage which caused it.
func Pipe(ctx context.Context, pipeline plan.Pipeline, stdout, stderr io.Writer) error {
	var messages bytes.Buffer
	if err := pipe(ctx, pipeline, stdout, &messages); err != nil {
		return err
	}
	return printWarnings(stderr, fault.ReadMessages(messages.Bytes()))
}

// pipe is Pipe, but collects the warnings with their codes, stage by stage.
func pipe(ctx context.Context, pipeline plan.Pipeline, stdout io.Writer, messages *bytes.Buffer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	processes, err := start(ctx, pipeline, stdout)
	if err != nil {
		cancel()
	}
	for _, p := range processes {
		if failure := p.wait(); err == nil {
			err = failure // the later stages only saw their input cut short
		}
		messages.Write(p.messages.Bytes())
	}
	return err
}

func start(ctx context.Context, pipeline plan.Pipeline, stdout io.Writer) (processes []*process, err error) {
	var stdin io.Reader
	// The processes get copies of the pipes, and see each other exit only once ours are closed.
	var pipes []*os.File
	defer func() {
		for _, end := range pipes {
			err = errors.Join(err, end.Close())
		}
	}()
	for i, stage := range pipeline {
		path, err := Sibling(stage.Name)
		if err != nil {
			return processes, err
		}
		p := &process{Cmd: exec.CommandContext(ctx, path, stage.Words()...), name: stage.Name}
		p.Env = append(p.Environ(), fault.CodedVariable+"=1")
		p.Stdin, p.Stdout, p.Stderr = stdin, stdout, &p.messages
		if i < len(pipeline)-1 {
			r, w, err := os.Pipe()
			if err != nil {
				return processes, err
			}
			pipes, p.Stdout, stdin = append(pipes, r, w), w, r
		}
		if err := p.Start(); err != nil {
			return processes, err
		}
		processes = append(processes, p)
	}
	return processes, nil
}

// wait returns nil for a stage that was only stopped by a closed pipe: its
// reader has failed and will say why, or wanted no more.
func (p *process) wait() error {
	err := p.Wait()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		if status.Signal() == syscall.SIGPIPE {
			return nil
		}
		return fmt.Errorf("%s was ended by a signal: %v", p.name, status.Signal())
	}
	return fault.WithStatus(exit.ExitCode(), errors.New(fault.Readable(p.messages.Bytes())))
}
