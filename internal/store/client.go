package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A Client works on a Store, and outlasts its passing faults.
type Client struct {
	Store Store
	// Name stands for the store in messages.
	Name string
	// Patience is how long to go on trying after a passing fault.
	Patience time.Duration
	Warn     fault.Warn
	// Retrying, if set, hears of the first fault in each run of retries.
	Retrying func(err error)
}

// Retry calls try until it succeeds, fails for good, or outlasts c's patience.
func (c *Client) Retry(ctx context.Context, try func() error) error {
	return c.retry(ctx, func() (bool, error) { return false, try() })
}

// retry counts the patience from the last try that made progress.
func (c *Client) retry(ctx context.Context, try func() (progress bool, err error)) error {
	pauses := newBackOff(50*time.Millisecond, 2*time.Second)
	var deadline time.Time
	for {
		progress, err := try()
		if err == nil || !c.Store.Passing(err) {
			return err
		}
		if deadline.IsZero() && c.Retrying != nil && c.Patience > 0 {
			c.Retrying(err)
		}
		now := time.Now()
		if deadline.IsZero() || progress {
			deadline = now.Add(c.Patience)
			pauses.Reset()
		}
		left := deadline.Sub(now)
		if left <= 0 {
			return fmt.Errorf("gave up on %s after %v: %w; see that the server is up, or give --retry more time", c.Name, c.Patience, err)
		}
		if err := Pause(ctx, min(left, pauses.NextBackOff())); err != nil {
			return err
		}
	}
}

// IsBroken reports whether err is a connection that could not be made, or that ended early.
func IsBroken(err error) bool {
	_, ofNetwork := errors.AsType[net.Error](err)
	return ofNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func newBackOff(first, longest time.Duration) backoff.BackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = first, longest
	return pauses
}

// Pause sleeps, unless ctx ends first.
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// Read returns a block, or nil if there is none.
func (c *Client) Read(ctx context.Context, key string) (block *Block, err error) {
	err = c.Retry(ctx, func() (err error) {
		block, err = c.Store.Read(ctx, key)
		return err
	})
	return block, err
}

// Dump writes the records of some classes as a checkpoint, in key order.
func (c *Client) Dump(ctx context.Context, classes []string, now stream.Time, out stream.Sink) error {
	var all []*Block
	for _, class := range slices.Compact(slices.Sorted(slices.Values(classes))) {
		blocks, err := c.export(ctx, class)
		if err != nil {
			return err
		}
		if len(blocks) == 0 {
			c.Warn.Printf("%s has no record of the class %s", c.Name, class)
		}
		all = append(all, blocks...)
	}
	slices.SortFunc(all, func(a, b *Block) int { return strings.Compare(a.Key, b.Key) })
	if err := out.Write(stream.NewBegin(now, "", false)); err != nil {
		return err
	}
	for _, block := range all {
		if err := out.Write(&stream.Event{Time: now, Op: stream.State, Key: block.Key, Set: block.Attrs()}); err != nil {
			return err
		}
	}
	return out.Write(&stream.Event{Time: now, Op: stream.End})
}
