package alert

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// mostTries is how often a run from cron tries one event, before it leaves it to the next run.
const mostTries = 3

// deliverPending stops at an event that fails, so that none overtakes it.
func (a *alerter) deliverPending(ctx context.Context) error {
	if len(a.Pending) == 0 {
		return nil
	}
	for len(a.Pending) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		e := a.Pending[0]
		if err := a.deliver(ctx, e); err != nil {
			return fmt.Errorf("the command failed for %s %.200s: %w; the next run starts with that event", e.Event, e.Key, err)
		}
		if err := a.file.acknowledge(e.ID); err != nil {
			return err
		}
		a.Pending = a.Pending[1:]
	}
	return a.file.save(a.state)
}

// deliver returns the command's last error, also if ctx ends the tries.
func (a *alerter) deliver(ctx context.Context, e event) error {
	line, err := lineOf(e)
	if err != nil {
		return err
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, RandomizationFactor: 0.25, Multiplier: 4, MaxInterval: time.Minute}
	patience := backoff.WithMaxTries(mostTries)
	if a.Follow {
		patience = backoff.WithNotify(func(err error, pause time.Duration) {
			a.Warn.Printf("the command failed for %s %.200s: %v; trying again in %v", e.Event, e.Key, err, pause.Round(100*time.Millisecond))
		})
	}
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		err = a.Deliver(line)
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), patience)
	return err
}

// Command returns a Deliver that runs a program with the line on its stdin, and ends it after a timeout, unless that is 0.
func Command(words []string, timeout time.Duration, stdout, stderr io.Writer) (func(line []byte) error, error) {
	if _, err := exec.LookPath(words[0]); err != nil {
		return nil, fault.Usage("there is no program %.200q to run; give the command as separate words, or as sh -c '…'", words[0])
	}
	return func(line []byte) error {
		stdin, err := fileOf(line)
		if err != nil {
			return err
		}
		defer func() { _ = stdin.Close() }() // it has no name, and is no longer wanted
		ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(timeout, 1<<62))
		defer cancel()
		cmd := exec.CommandContext(ctx, words[0], words[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
		// A process group lets the timeout end a script's children too, which would deliver late.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		err = cmd.Run()
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("it took longer than the --timeout of %v", timeout)
		}
		return err
	}, nil
}

// fileOf returns a nameless file with the line. From a pipe, a command would get only a part of it if this process were killed.
func fileOf(line []byte) (*os.File, error) {
	file, err := os.CreateTemp("", "deltapipe-")
	if err != nil {
		return nil, err
	}
	removeErr := os.Remove(file.Name())
	if _, err := file.WriteAt(line, 0); err != nil || removeErr != nil {
		return nil, cmp.Or(err, removeErr, file.Close())
	}
	return file, nil
}
