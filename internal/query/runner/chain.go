package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// An Output is where the last operator of a pipeline writes.
type Output struct {
	Text     io.Writer
	Terminal bool
	// Muted lists the kinds of warning that are not printed.
	Muted []fault.Code
	// tape is set for a task, in place of Text. It leaves the verdict on its doubts to Run.
	tape *flow.Tape
}

// A chain is a pipeline in this process: each operator hands its events straight to the next.
type chain struct {
	head   stream.Sink
	traits []operator.Traits
	// flush writes out what is complete, as the last command would after its input has failed.
	flush func() error
	// warnings are kept by stage, with the source's first.
	warnings [][]fault.Message
	stopped  atomic.Bool
	isPart   bool
}

// newChain is given the traits of the operators that will read the chain's output, if any.
func newChain(calls plan.Pipeline, rest []operator.Traits, out Output) (*chain, error) {
	writer := stream.NewWriter(out.Text)
	c := &chain{head: writer, traits: rest, flush: writer.Flush, warnings: make([][]fault.Message, 1+len(calls)), isPart: out.tape != nil}
	if c.isPart {
		c.head = flow.FromStream(out.tape)
	}
	for i, call := range slices.Backward(calls) {
		op, err := plan.DefinitionOf(call).New(call, operator.Env{Out: c.head, Text: out.Text, Terminal: out.Terminal, Warn: c.warner(1+i, call.Name), Then: c.traits})
		if err != nil {
			return nil, blame(call.Name, err)
		}
		c.head, c.traits = flow.FromStream(&stage{flow.ToStream(op.Sink), call.Name, &c.stopped}), append([]operator.Traits{op.Traits}, c.traits...)
		if op.Flush != nil {
			c.flush = op.Flush
		}
	}
	return c, nil
}

func (c *chain) warner(stage int, command string) fault.Warn {
	warn := fault.Warn(func(w fault.Warning) {
		c.warnings[stage] = append(c.warnings[stage], fault.Message{Command: command, Warning: w})
	})
	if c.isPart {
		return warn.Deferring()
	}
	return warn
}

// run lets a source write to the chain, and returns the warnings of them all.
func (c *chain) run(ctx context.Context, source string, write func(fault.Warn) error) ([]fault.Message, error) {
	defer c.stopWith(ctx)()
	err := blame(source, write(c.warner(0, source)))
	if flushErr := c.flush(); err == nil {
		err = flushErr
	}
	return slices.Concat(c.warnings...), err
}

// stopWith makes the operators fail once ctx is done, until the result is called.
func (c *chain) stopWith(ctx context.Context) (cancel func() bool) {
	return context.AfterFunc(ctx, func() { c.stopped.Store(true) })
}

// fuse runs a task's pipeline, whose tau then reads only what the other operators do,
// and what the rest will read of their output.
func fuse(ctx context.Context, task plan.Task, busyCores int, out Output) ([]fault.Message, error) {
	c, err := newChain(task.Pipeline[1:], task.Rest.Traits(), out)
	if err != nil {
		return nil, err
	}
	return c.read(ctx, task.Pipeline[0], busyCores)
}

// read is run with a call of tau for the source.
func (c *chain) read(ctx context.Context, source operator.Call, busyCores int) ([]fault.Message, error) {
	return c.run(ctx, "tau", func(warn fault.Warn) error {
		q, err := tau.QueryOf(source, clock.Now())
		if err != nil {
			return err
		}
		q.Then, q.BusyCores = c.traits, busyCores
		return tau.Run(ctx, q, c.head, warn)
	})
}

// A stage is an operator that puts its name to its errors, as its own command would.
type stage struct {
	sink    flow.Sink
	name    string
	stopped *atomic.Bool
}

var errInterrupted = errors.New("interrupted")

func (s *stage) Horizon() flow.Horizon { return flow.HorizonOf(s.sink) }

func (s *stage) IgnoresOrder() bool { return flow.IgnoresOrder(s.sink) }

func (s *stage) Take(e *flow.Event) error {
	if s.stopped.Load() {
		return errInterrupted
	}
	if err := s.sink.Take(e); err != nil {
		return blame(s.name, err)
	}
	return nil
}

type stageError struct {
	name string
	err  error
}

func (e *stageError) Error() string { return e.name + ": " + e.err.Error() }
func (e *stageError) Unwrap() error { return e.err }

// blame leaves alone an error that a later stage has caused.
func blame(name string, err error) error {
	if _, blamed := errors.AsType[*stageError](err); blamed || err == nil || errors.Is(err, errInterrupted) {
		return err
	}
	return &stageError{name, err}
}
