// Package client is how the commands reach a driver. It outlasts transient faults,
// such as a restart or throttling, and knows each class by the stream's name for it.
package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A Client works on a Store, and outlasts its transient faults.
type Client struct {
	Store store.Store
	// Name stands for the store in messages.
	Name string
	// Names holds the classes that the store has under other names.
	Names Names
	// RetryFor is how long to go on trying after a transient fault.
	RetryFor time.Duration
	Warn     fault.Warn
	// Retrying, if set, hears of the first fault in each run of retries.
	Retrying func(err error)
}

// errGaveUp keeps a retry from starting another that has run out.
var errGaveUp = errors.New("gave up")

// Retry calls try until it succeeds, fails for good, or has failed for c.RetryFor.
func (c *Client) Retry(ctx context.Context, try func() error) error {
	return c.RetryInParts(ctx, func() (bool, error) { return false, try() })
}

// RetryInParts is Retry, and counts c.RetryFor from the last try that made progress.
func (c *Client) RetryInParts(ctx context.Context, try func() (progress bool, err error)) error {
	pauses := store.Pauses(50*time.Millisecond, 2*time.Second)
	var deadline time.Time
	_, err := backoff.Retry(ctx, func() (bool, error) {
		progress, err := try()
		if err == nil || errors.Is(err, errGaveUp) || !c.Store.IsTransient(err) {
			return false, backoff.Permanent(err)
		}
		if deadline.IsZero() && c.Retrying != nil && c.RetryFor > 0 {
			c.Retrying(err)
		}
		now := time.Now()
		if deadline.IsZero() || progress {
			deadline = now.Add(c.RetryFor)
			pauses.Reset()
		}
		if !now.Before(deadline) {
			err = backoff.Permanent(fmt.Errorf("%w on %s after %v: %w; see that the server is up, or give --retry more time", errGaveUp, c.Name, c.RetryFor, err))
		}
		return false, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

// RetryCollisions calls try until it no longer collides with another writer, for a minute at least.
func (c *Client) RetryCollisions(ctx context.Context, try func() error) error {
	if err := try(); !errors.Is(err, store.ErrCollision) { // the first try may be long, so it does not count
		return err
	}
	_, err := backoff.Retry(ctx, func() (bool, error) {
		err := try()
		if !errors.Is(err, store.ErrCollision) {
			err = backoff.Permanent(err)
		}
		return false, err
	}, backoff.WithBackOff(store.Pauses(2*time.Millisecond, 200*time.Millisecond)), backoff.WithMaxElapsedTime(max(c.RetryFor, time.Minute)))
	return err
}

// Read returns a block for each key, or nil where there is none.
func (c *Client) Read(ctx context.Context, keys ...string) (blocks []*store.Block, err error) {
	stored, err := c.Names.Keys(keys)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	err = c.Retry(ctx, func() (err error) {
		blocks, err = c.Store.Read(ctx, stored)
		return err
	})
	for i, block := range blocks {
		if block != nil {
			block.Key = keys[i]
		}
	}
	return blocks, err
}

// Scan visits the blocks of a class in any order, perhaps some of them twice.
func (c *Client) Scan(ctx context.Context, class string, visit func(*store.Block) error) error {
	name := c.Names.Of(class)
	return c.Retry(ctx, func() error {
		return c.Store.Scan(ctx, name, func(block *store.Block) error {
			block.Key = rename(block.Key, name, class)
			return visit(block)
		})
	})
}

// Keys returns the keys of a class, less those that no stream could name.
func (c *Client) Keys(ctx context.Context, class string) (keys []string, err error) {
	name := c.Names.Of(class)
	err = c.Retry(ctx, func() (err error) {
		keys, err = c.Store.Keys(ctx, name)
		return err
	})
	for i, key := range keys {
		keys[i] = rename(key, name, class)
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !stream.ValidKey(key) }), err
}

// Epoch returns the store's.
func (c *Client) Epoch(ctx context.Context) (epoch string, err error) {
	err = c.Retry(ctx, func() (err error) {
		epoch, err = c.Store.Epoch(ctx)
		return err
	})
	return epoch, err
}

// Check explains why r does not fit in the store, or returns nil.
func (c *Client) Check(r *record.Record) error {
	limits, limited := c.Store.(store.Limited)
	if !limited {
		return nil
	}
	key, err := c.Names.key(r.Key)
	if err != nil {
		return err
	}
	return limits.Check(under(key, &store.Block{Record: r}).Record)
}

// Write tries once to make the changes with write, which is a method of the store.
// It returns the keys of those that may not have been made, whose records must be read again.
func (c *Client) Write(ctx context.Context, write func(context.Context, []store.Change) error, changes []store.Change) (left []string, err error) {
	sent := slices.Clone(changes)
	for i := range sent {
		change := &sent[i]
		if change.Key, err = c.Names.key(change.Key); err != nil {
			return nil, err
		}
		change.Before, change.After = under(change.Key, change.Before), under(change.Key, change.After)
	}
	if err = write(ctx, sent); err == nil {
		return nil, nil
	}
	unwritten, partly := errors.AsType[*store.Unwritten](err)
	if partly {
		slices.Sort(unwritten.Keys)
	}
	for i := range sent {
		isLeft := true
		if partly {
			_, isLeft = slices.BinarySearch(unwritten.Keys, sent[i].Key)
		}
		if isLeft {
			left = append(left, changes[i].Key)
		}
	}
	return left, err
}

// CheckExists refuses a class that has no table. It is for one with no records, whose name may be a typo.
func (c *Client) CheckExists(ctx context.Context, class string) error {
	return c.Retry(ctx, func() error {
		if tabled, ok := c.Store.(store.Tabled); ok {
			if exists, err := tabled.HasTable(ctx, c.Names.Of(class)); exists || err != nil {
				return err
			}
		}
		return fmt.Errorf("%s has no class %s; check the name, or give the store's own with --map %[2]s=NAME", c.Name, class)
	})
}
