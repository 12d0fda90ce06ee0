package runner

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/query/plan"
)

// Local runs tasks in this process, as many at a time as the machine has cores.
type Local struct{}

// Parts is the number of cores.
func (Local) Parts() int { return runtime.GOMAXPROCS(0) }

// run stops at the first task that fails.
func (l Local) run(ctx context.Context, tasks []plan.Task, use func([]result) error) error {
	results := make([]result, len(tasks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(l.Parts())
	for i, task := range tasks {
		tape := &flow.Tape{}
		defer tape.Close()
		group.Go(func() (err error) {
			results[i].tape = tape
			if results[i].warnings, err = fuse(ctx, task, len(tasks)-1, Output{tape: tape}); err != nil {
				return &taskError{task: i, error: err}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return use(results)
}
