// Package runner runs plans. It has no scheduler and no protocol of its own:
// tasks run in this process, or go to GNU parallel or to Spark.
//
// Every task finishes, and its stream is on this machine, before the merge
// starts. So a query that loses a task prints no row at all.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/mu"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// An Engine runs tasks.
type Engine interface {
	// Parts is a number of tasks that keeps the engine busy.
	Parts() int
	// run keeps the tasks' results for as long as use runs. It returns a *taskError if a task is to blame.
	run(ctx context.Context, tasks []plan.Task, use func([]result) error) error
}

// A result is what one task wrote.
type result struct {
	// A task in this process leaves a tape, and another one text.
	tape     *flow.Tape
	output   func() io.Reader
	warnings []fault.Message
	isDealt  bool
}

func (r result) source(task int) mu.Source {
	name := fmt.Sprintf("the output of task %d", task+1)
	if r.tape != nil {
		source := mu.FromTape(name, r.tape)
		source.IsDealt = r.isDealt
		return source
	}
	reader := stream.NewReader(r.output())
	reader.Name = name
	return mu.FromLines(reader)
}

type taskError struct {
	task int
	host string
	error
}

func (e *taskError) Unwrap() error { return e.error }

// runTasks is Engine.run, with a message that says which task failed.
func runTasks(ctx context.Context, engine Engine, tasks []plan.Task, use func([]result) error) error {
	err := engine.run(ctx, tasks, use)
	if failed, ok := errors.AsType[*taskError](err); ok && fault.Status(err) != fault.StatusUsage {
		place := ""
		if failed.host != "" {
			place = " on " + failed.host
		}
		err = fmt.Errorf("task %d of %d failed%s: %w", failed.task+1, len(tasks), place, err)
	}
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// Run runs a plan's tasks and then its merge, and prints their warnings to stderr.
func Run(ctx context.Context, engine Engine, p plan.Plan, out Output, stderr io.Writer) error {
	if _, isLocal := engine.(Local); isLocal && p.Source != nil {
		engine = dealing{source: *p.Source}
	}
	return runTasks(ctx, engine, p.Tasks, func(results []result) error {
		if p.Verify != nil {
			if err := p.Verify(); err != nil {
				return err
			}
		}
		ofTasks := taskWarnings(results, p.Tasks)
		for _, w := range ofTasks {
			if err := w.Err(); err != nil {
				return blame(w.Command, err)
			}
		}
		rest, err := newChain(p.Rest, nil, out)
		if err != nil {
			return err
		}
		sources := make([]mu.Source, len(results))
		for i, r := range results {
			sources[i] = r.source(i)
		}
		warnings, err := rest.run(ctx, "mu", func(fault.Warn) error { return mu.Merge(sources, flow.ToStream(rest.head)) })
		if err != nil {
			return err
		}
		return printWarnings(stderr, append(ofTasks, warnings...), out.Muted)
	})
}

// runWhole runs a pipeline in this process without splitting it, and prints each row as it comes.
func runWhole(ctx context.Context, pipeline plan.Pipeline, out Output, stderr io.Writer) error {
	warnings, err := fuse(ctx, plan.Task{Pipeline: pipeline}, 0, out)
	if err != nil {
		return err
	}
	return printWarnings(stderr, warnings, out.Muted)
}
