package store

import (
	"errors"
	"slices"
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

// Worse returns the error that says more about what to do next. A failure comes before a
// collision, which calls for another try, and that before ErrTaken, which calls for patience.
func Worse(a, b error) error {
	if a == nil || errors.Is(a, ErrTaken) && b != nil || errors.Is(a, ErrCollision) && IsFailure(b) {
		return b
	}
	return a
}

// IsFailure reports whether a Write has gone wrong, and has not merely left some changes for later.
func IsFailure(err error) bool {
	return err != nil && !errors.Is(err, ErrCollision) && !errors.Is(err, ErrTaken)
}

// WriteParts is a Write that keeps several requests in flight, each with up to size changes. It goes on until one fails.
func WriteParts(changes []Change, size, inFlight int, write func([]Change) error) error {
	parts := slices.Collect(slices.Chunk(changes, size))
	outcomes, tried := make([]error, len(parts)), make([]bool, len(parts))
	left := &Unwritten{}
	left.Err = each(len(parts), inFlight, func(i int) error {
		outcomes[i], tried[i] = write(parts[i]), true
		if IsFailure(outcomes[i]) {
			return outcomes[i]
		}
		return nil
	})
	for i, err := range outcomes {
		left.Err = Worse(left.Err, err)
		if unwritten, partly := errors.AsType[*Unwritten](err); partly {
			left.Keys = append(left.Keys, unwritten.Keys...)
		} else if err != nil || !tried[i] {
			left.Keys = append(left.Keys, KeysOf(parts[i])...)
		}
	}
	if left.Err == nil {
		return nil
	}
	return left
}

// WriteEach is WriteParts for a store that takes one record a request.
func WriteEach(changes []Change, inFlight int, write func(Change) error) error {
	return WriteParts(changes, 1, inFlight, func(one []Change) error { return write(one[0]) })
}

// Collided returns the error of a Write whose changes to these keys met another writer, or nil if there are none.
func Collided(keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	return &Unwritten{Keys: keys, Err: ErrCollision}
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
