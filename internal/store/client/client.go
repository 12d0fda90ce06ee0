// Package client reaches a driver for the commands, and outlasts the transient faults of a store, such as a restart or throttling.
package client

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

// A Client works on a Store, and outlasts its transient faults.
type Client struct {
	Store store.Store
	// Name stands for the store in messages.
	Name string
	// RetryFor is how long to go on trying after a transient fault.
	RetryFor time.Duration
	Warn     fault.Warn
	// Retrying, if set, hears of the first fault in each run of retries.
	Retrying func(err error)
}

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
		if err == nil || !c.Store.IsTransient(err) {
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
			err = backoff.Permanent(fmt.Errorf("gave up on %s after %v: %w; see that the server is up, or give --retry more time", c.Name, c.RetryFor, err))
		}
		return false, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	return err
}

// Read returns a block, or nil if there is none.
func (c *Client) Read(ctx context.Context, key string) (block *store.Block, err error) {
	err = c.Retry(ctx, func() (err error) {
		block, err = c.Store.Read(ctx, key)
		return err
	})
	return block, err
}
