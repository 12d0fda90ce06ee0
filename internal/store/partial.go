package store

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Unwritten is the error of a Write that made all of its changes but these.
type Unwritten struct {
	Changes []Change
	Err     error
}

func (u *Unwritten) Error() string { return u.Err.Error() }
func (u *Unwritten) Unwrap() error { return u.Err }

// WriteEach is the Write of a store that takes one record a request. It keeps
// several requests in flight, and returns what is left after a failure as Unwritten.
func WriteEach(changes []Change, inFlight int, write func(Change) error) error {
	// A failure cancels nothing, since a request that is given up may yet land after its retry.
	var group errgroup.Group
	group.SetLimit(inFlight)
	var failed atomic.Bool
	written := make([]bool, len(changes))
	for i := 0; i < len(changes) && !failed.Load(); i++ {
		group.Go(func() error {
			err := write(changes[i])
			written[i] = err == nil
			failed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	err := group.Wait()
	if err == nil {
		return nil
	}
	left := &Unwritten{Err: err}
	for i, change := range changes {
		if !written[i] {
			left.Changes = append(left.Changes, change)
		}
	}
	return left
}

// ErrTaken means that a record needs a value which must be unique, and which another record has.
var ErrTaken = errors.New("a unique index refuses it")

// Indexed is a Store that may have unique indexes. Its Write makes the changes
// that they allow, and returns the others as Unwritten, with ErrTaken.
//
// The backlog merges deltas and a mirror deletes last, so the record that has
// the value may just not have had its turn. The refused records are therefore
// set aside until the store has all else up to a tick or the stream's end.
type Indexed interface {
	// Untangle makes changes that may each need a value which another gives up.
	// It returns ErrTaken if the indexes would not allow the outcome.
	Untangle(ctx context.Context, changes []Change) error
}
