package replicate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/store"
)

// send writes a batch, and returns the part of it that was not set aside. A
// retry sends only what is left, and has the whole patience anew if that has shrunk.
func (w *writer) send(ctx context.Context, next batch) (batch, error) {
	write := w.Store.Write
	if indexed, ok := w.Store.(store.Indexed); ok && next.tangled {
		write = indexed.Untangle
	}
	_, durable := w.Store.(store.Durable)
	_, unordered := w.Store.(store.Unordered)
	left, retrying := next.changes, false
	err := w.RetryInParts(ctx, func() (progress bool, err error) {
		if !durable || next.last {
			if err := w.watch.check(ctx, w.Store); err != nil {
				return false, err
			}
		}
		if unordered {
			if err := w.recent.check(ctx, w.Replica, retrying || next.last); err != nil {
				return false, err
			}
			w.recent.add(left, next.version)
		}
		retrying, err = true, write(ctx, left)
		if unwritten, ok := errors.AsType[*store.Unwritten](err); ok {
			progress, left = len(unwritten.Changes) < len(left), unwritten.Changes
		}
		if err != nil {
			w.recent.remove(left)
		}
		return progress, err
	})
	if errors.Is(err, store.ErrTaken) && !next.tangled {
		return w.backlog.setAside(next, left), nil
	}
	return next, err
}

// setAside takes the refused changes out of a batch, and holds their records back.
func (b *backlog) setAside(from batch, refused []store.Change) (written batch) {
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
