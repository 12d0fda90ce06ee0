package store

import (
	"cmp"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Unwritten is the error of a Write that made all of its changes but perhaps those of Keys.
// After any other error, each change may or may not have been made.
type Unwritten struct {
	Keys []string
	Err  error
}

func (u *Unwritten) Error() string { return u.Err.Error() }
func (u *Unwritten) Unwrap() error { return u.Err }

// WriteEach is the Write of a store that takes one record a request. It keeps
// several requests in flight, and goes on after a collision.
func WriteEach(changes []Change, inFlight int, write func(Change) error) error {
	written := make([]bool, len(changes))
	err := each(len(changes), inFlight, func(i int) error {
		err := write(changes[i])
		written[i] = err == nil
		if errors.Is(err, ErrCollision) {
			return nil
		}
		return err
	})
	left := &Unwritten{Err: cmp.Or(err, ErrCollision)}
	for i, change := range changes {
		if !written[i] {
			left.Keys = append(left.Keys, change.Key)
		}
	}
	if len(left.Keys) == 0 {
		return nil
	}
	return left
}

// ReadEach is the Read of a store that gives one record a request.
func ReadEach(keys []string, inFlight int, read func(key string) (*Block, error)) ([]*Block, error) {
	blocks := make([]*Block, len(keys))
	return blocks, each(len(keys), inFlight, func(i int) (err error) {
		blocks[i], err = read(keys[i])
		return err
	})
}

// each starts no more requests after a failure. It cancels none, since a
// request that is given up may yet land after its retry.
func each(n, inFlight int, request func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(inFlight)
	var failed atomic.Bool
	for i := 0; i < n && !failed.Load(); i++ {
		group.Go(func() error {
			err := request(i)
			failed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	return group.Wait()
}

// VisitAll is part of a Scan that reads the keys which it has listed. It passes over those that have gone meanwhile.
func VisitAll(blocks []*Block, visit func(*Block) error) error {
	for _, block := range blocks {
		if block == nil {
			continue
		}
		if err := visit(block); err != nil {
			return err
		}
	}
	return nil
}
