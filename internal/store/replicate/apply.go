// Package replicate keeps a store in step with a stream: it applies, verifies and dumps.
package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/stream"
)

// A Replica is a store that follows a stream.
type Replica struct{ *client.Client }

// A Scope says which records Apply may touch.
type Scope struct {
	// Classes, if there are any, are the only ones that are written or deleted.
	Classes []string
	// Mirror deletes the records that the stream does not have, at its end or at
	// the ticks of a live one. It covers Classes, or else those of the stream.
	Mirror bool
	// State, if set, remembers the records that Apply wrote. Those that are
	// unchanged are skipped, and those that the stream no longer has are deleted.
	State *State
	// MaxDrop, if set, is the percentage of a class that Mirror or State may delete.
	MaxDrop *float64
}

// Covers reports whether the records of a class are within s.
func (s Scope) Covers(class string) bool {
	return len(s.Classes) == 0 || slices.Contains(s.Classes, class)
}

const (
	// idleCheck is how often a quiet stream's store is checked for a loss.
	idleCheck = 5 * time.Second
	// confirmWait is how long a confirmation waits to share the next batch's commit.
	confirmWait = 200 * time.Millisecond
)

const unmetClass = "the stream has no record of the class %s"

// Apply writes the stream that feed delivers. If the store fails, it returns
// without waiting for feed, which may be blocked on its input.
func (c Replica) Apply(ctx context.Context, scope Scope, feed func(stream.Sink) error) error {
	w := writer{Replica: c, backlog: newBacklog(c.Store, scope), sizes: map[string]int{}}
	defer w.backlog.stop()
	if scope.State == nil && scope.MaxDrop == nil {
		go func() { w.backlog.finish(feed(w.backlog)) }()
	} else if err := w.startPlanned(ctx, feed); err != nil {
		return err
	}
	for {
		select {
		case <-w.backlog.work:
		case <-time.After(w.longestWait()):
		}
		next, err := w.backlog.take()
		if next.failure != nil && next.since.lines == 0 {
			return next.failure
		}
		if err = cmp.Or(next.failure, err); err == nil {
			err = w.write(ctx, next)
		}
		if err == nil {
			err = w.sweep(ctx, next.sweep)
		}
		if errors.Is(err, store.ErrLost) {
			next.last, err = false, w.startOver(ctx, next)
		}
		if err != nil {
			return fmt.Errorf("%w\n%v; it is safe to apply the stream again", err, next.since)
		} else if next.last {
			for _, class := range w.backlog.unmetClasses() {
				c.Warn.Printf(unmetClass, class)
			}
			return nil
		}
	}
}

// A writer is the side of a backlog that talks to the store.
type writer struct {
	Replica
	backlog *backlog
	watch   watch
	recent  recentWrites
	sizes   map[string]int // of the classes to be swept, before they were first written
}

// longestWait is how long the writer may be idle.
func (w *writer) longestWait() time.Duration {
	if s := w.backlog.scope.State; s != nil && len(s.edits) > 0 {
		return confirmWait
	}
	return idleCheck
}

func (w *writer) startOver(ctx context.Context, dropped batch) error {
	written := len(w.recent.writes) > 0
	w.recent = recentWrites{}
	if w.backlog.scope.State != nil {
		return w.mend(ctx, dropped)
	}
	// With no sentinel, this is the last loss again, which the store noticed too.
	if written || w.watch.hasSentinel() {
		w.Warn.Printf("%s has restarted or lost records; writing them all again", w.Name)
	}
	w.watch = watch{}
	return w.backlog.startOver()
}

func (w *writer) write(ctx context.Context, next batch) error {
	if err := w.measure(ctx, next.measure); err != nil {
		return err
	}
	state := w.backlog.scope.State
	if state != nil {
		if err := state.intend(next); err != nil {
			return err
		}
	}
	next, err := w.send(ctx, next)
	if err != nil {
		return err
	}
	if state != nil {
		state.confirm(next)
	}
	w.watch.note(next)
	if w.watch.lastPut.key == "" {
		if block := w.backlog.anyStored(); block != nil {
			w.watch.lastPut = sentinel{block.Key, block.Version}
		}
	}
	return nil
}
