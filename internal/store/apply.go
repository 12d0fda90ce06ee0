package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/stream"
)

// A Scope says which records Apply may touch.
type Scope struct {
	// Classes, if there are any, are the only ones that are written or deleted.
	Classes []string
	// Mirror deletes the records that the stream does not have, at its end or at
	// the ticks of a live one. It covers Classes, or else those of the stream.
	Mirror bool
}

// Covers reports whether the records of a class are within s.
func (s Scope) Covers(class string) bool {
	return len(s.Classes) == 0 || slices.Contains(s.Classes, class)
}

// idleCheck is how often a quiet stream's store is checked for a loss.
const idleCheck = 5 * time.Second

// Apply writes the stream that feed delivers. If the store fails, it returns
// without waiting for feed, which may be blocked on its input.
func (c *Client) Apply(ctx context.Context, scope Scope, feed func(stream.Sink) error) error {
	w := writer{Client: c, backlog: newBacklog(c.Store, scope)}
	defer w.backlog.stop()
	go func() { w.backlog.finish(feed(w.backlog)) }()
	for {
		select {
		case <-w.backlog.work:
		case <-time.After(idleCheck):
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
		if errors.Is(err, ErrLost) {
			next.last, err = false, w.startOver()
		}
		if err != nil {
			return fmt.Errorf("%w\n%v; it is safe to apply the stream again", err, next.since)
		} else if next.last {
			for _, class := range w.backlog.unmetClasses() {
				c.Warn.Printf("the stream has no record of the class %s", class)
			}
			return nil
		}
	}
}

// A writer is the side of a backlog that talks to the store.
type writer struct {
	*Client
	backlog *backlog
	watch   watch
}

func (w *writer) startOver() error {
	// With no witness, this is the last loss again, which the store noticed too.
	if w.watch.hasWitness() {
		w.Warn.Printf("%s has restarted or lost records; writing them all again", w.Name)
	}
	w.watch = watch{}
	return w.backlog.startOver()
}

func (w *writer) sweep(ctx context.Context, classes []string) error {
	for _, class := range classes {
		err := w.Retry(ctx, func() error {
			keys, err := w.Store.Keys(ctx, class)
			if err == nil {
				w.backlog.deleteStrays(keys)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) write(ctx context.Context, next batch) error {
	_, durable := w.Store.(Durable)
	err := w.Retry(ctx, func() error {
		if !durable || next.last {
			if err := w.watch.check(ctx, w.Store); err != nil {
				return err
			}
		}
		return w.Store.Write(ctx, next.changes)
	})
	if err != nil {
		return err
	}
	w.watch.note(next)
	if w.watch.lastPut.key == "" {
		if block := w.backlog.anyStored(); block != nil {
			w.watch.lastPut = witness{block.Key, block.Version}
		}
	}
	return nil
}
