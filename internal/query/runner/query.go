package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/query/plan"
	"github.com/deltapipe/deltapipe/stream"
)

// A Query is a pipeline, with how to split it and where to run it.
type Query struct {
	Pipeline plan.Pipeline
	// Sites are the databases. If there are several, each is one task's.
	Sites  []plan.Site
	ByKey  bool
	Parts  int
	Engine Engine
	// Explaining lets the plan rest on this machine's copy of a database, without asking any host.
	Explaining bool
}

// Plan checks the query, settles its window and splits it.
func (q Query) Plan(ctx context.Context) (plan.Plan, error) {
	if err := q.Pipeline.Check(); err != nil {
		return plan.Plan{}, err
	}
	pipeline := q.Pipeline.Optimize()
	tau, err := plan.Pin(pipeline[0].Without("db"), clock.Now())
	if err != nil {
		return plan.Plan{}, err
	}
	window, err := q.settle(ctx, tau)
	if err != nil {
		return plan.Plan{}, err
	}
	if pipeline[0] = tau.With("db", q.Sites[0].Dir); len(q.Sites) > 1 {
		return plan.BySite(pipeline, window, q.Sites), nil
	}
	split := plan.ByTime
	if q.ByKey {
		split = plan.ByKey
	}
	p, err := split(pipeline, window, q.Parts)
	for i := range p.Tasks {
		p.Tasks[i].Host = q.Sites[0].Host
	}
	return p, err
}

// Run runs a plan's tasks and then its merge.
func Run(ctx context.Context, engine Engine, p plan.Plan, stdout, stderr io.Writer) error {
	return withOutputs(ctx, engine, p.Tasks, func(dir string) error {
		files := make([]string, len(p.Tasks))
		for i, task := range p.Tasks {
			if files[i] = outputOf(dir, i); !isWhole(files[i]) {
				return failureOf(dir, i, task.Host, "its output has no end line; check that the host has sh, base64 and deltapipe, and that TMPDIR has room")
			}
		}
		early, err := taskWarnings(dir, p.Tasks)
		if err != nil {
			return err
		}
		var late bytes.Buffer
		if err := pipe(ctx, p.Final(files), stdout, &late); err != nil {
			return err
		}
		return printWarnings(stderr, append(early, fault.ReadMessages(late.Bytes())...))
	})
}

// withOutputs runs tasks, and keeps their outputs in a directory for as long as use runs.
func withOutputs(ctx context.Context, engine Engine, tasks []plan.Task, use func(dir string) error) error {
	dir, err := os.MkdirTemp("", "deltapipe-")
	if err != nil {
		return fmt.Errorf("%w; point TMPDIR at a directory with room", err)
	}
	if err = engine.Run(ctx, tasks, dir); err == nil {
		err = use(dir)
	}
	if failed, ok := errors.AsType[*taskError](err); ok && fault.Status(err) != fault.StatusUsage {
		place := ""
		if failed.host != "" {
			place = " on " + failed.host
		}
		err = fmt.Errorf("task %d of %d failed%s: %w", failed.task+1, len(tasks), place, err)
	}
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// isWhole reports whether a task's output stops with an end line. An exit
// status that has crossed a network is not trusted with that.
func isWhole(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was only read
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
