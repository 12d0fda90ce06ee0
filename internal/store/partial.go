package store

import (
	"context"
	"errors"
	"maps"
	"slices"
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

// send writes a batch, and returns the part of it that was not set aside. A
// retry sends only what is left, and has the whole patience anew if that has shrunk.
func (w *writer) send(ctx context.Context, next batch) (batch, error) {
	write := w.Store.Write
	if indexed, ok := w.Store.(Indexed); ok && next.tangled {
		write = indexed.Untangle
	}
	_, durable := w.Store.(Durable)
	_, unordered := w.Store.(Unordered)
	left, retrying := next.changes, false
	err := w.retry(ctx, func() (progress bool, err error) {
		if !durable || next.last {
			if err := w.watch.check(ctx, w.Store); err != nil {
				return false, err
			}
		}
		if unordered {
			if err := w.recent.check(ctx, w.Client, retrying || next.last); err != nil {
				return false, err
			}
			w.recent.add(left, next.version)
		}
		retrying, err = true, write(ctx, left)
		if unwritten, ok := errors.AsType[*Unwritten](err); ok {
			progress, left = len(unwritten.Changes) < len(left), unwritten.Changes
		}
		if err != nil {
			w.recent.remove(left)
		}
		return progress, err
	})
	if errors.Is(err, ErrTaken) && !next.tangled {
		return w.backlog.setAside(next, left), nil
	}
	return next, err
}

// setAside takes the refused changes out of a batch, and holds their records back.
func (b *backlog) setAside(from batch, refused []Change) (written batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.aside) == 0 {
		b.asideSince = from.since
	}
	for _, change := range refused {
		b.aside[change.Key] = b.entries[change.Key]
	}
	written, written.changes, written.first = from, nil, nil
	for i, change := range from.changes {
		held := b.aside[change.Key]
		if held == nil {
			written.changes, written.first = append(written.changes, change), append(written.first, from.first[i])
			continue
		}
		held.stored, held.ours = nil, !from.first[i]
		if b.scope.State != nil {
			b.scope.State.retract(change.Key, from.version, held.ours)
		}
	}
	b.wakeWriter()
	return written
}

// holdsBack reports whether the reader must wait at a tick for the records that are set aside.
func (b *backlog) holdsBack() bool { return len(b.aside) > 0 && b.atTick }

// takeUpAside queues the records that were set aside, once nothing else can free their values.
func (b *backlog) takeUpAside() bool {
	if len(b.aside) == 0 || len(b.queue) > 0 || len(b.unswept) > 0 || !b.atTick && (!b.finished || b.failure != nil) {
		return false
	}
	for _, key := range slices.Sorted(maps.Keys(b.aside)) {
		b.enqueue(b.aside[key])
	}
	return true
}

// retract notes that a write which was intended has not been made.
func (s *State) retract(key string, version int64, ours bool) {
	var row []byte
	if ours {
		row = memo{version: version, kind: unknown}.encode()
	}
	s.edits.Set(recordsTable, key, row)
}
