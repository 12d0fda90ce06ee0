package replicate

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/store"
)

const (
	batchRecords = 4000
	batchBytes   = 4 << 20
)

// A batch is some changes that the state has as intended.
type batch struct {
	version int64
	changes []store.Change
	entries []*entry // for each change

	sent      sync.WaitGroup
	unwritten []string
	err       error
}

// try goes once through some records, and returns those that may not be done.
// It prepares each batch while the store takes the one before.
func (r *run) try(ctx context.Context, entries []*entry, send writer) (left []*entry, err error) {
	var flying *batch
	for len(entries) > 0 || flying != nil {
		n := 0
		for size := 0; n < min(len(entries), batchRecords) && size < batchBytes; n++ {
			size += entries[n].size()
		}
		next, failure := r.prepare(ctx, entries[:n])
		entries = entries[n:]
		if flying != nil {
			flying.sent.Wait()
			left, err = append(left, r.confirm(flying)...), store.Worse(err, flying.err)
		}
		if failure != nil {
			return nil, failure
		}
		flying = next
		if next != nil && store.IsFailure(err) {
			next.unwritten = store.KeysOf(next.changes)
			left = append(left, r.confirm(next)...)
		} else if next != nil {
			next.sent.Go(func() { next.unwritten, next.err = r.Write(ctx, send, next.changes) })
		}
		if store.IsFailure(err) {
			return append(left, entries...), err
		}
	}
	return left, err
}

// prepare reads some records, decides on each, and commits the intent to write those that it may. It returns nil if there are none.
func (r *run) prepare(ctx context.Context, entries []*entry) (*batch, error) {
	unread := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.absent })
	blocks, err := r.Read(ctx, keysOf(unread)...)
	if err != nil {
		return nil, err
	}
	r.version = store.NextVersion(r.version)
	b := &batch{changes: make([]store.Change, 0, len(entries)), entries: make([]*entry, 0, len(entries))}
	for _, e := range entries {
		var stored *store.Block
		if !e.absent {
			stored, blocks = blocks[0], blocks[1:]
		}
		e.absent = false
		v, err := r.decide(e, stored)
		if err == nil && v == write {
			var change store.Change
			change, err = r.intend(e, stored)
			b.changes, b.entries = append(b.changes, change), append(b.entries, e)
		} else if err == nil {
			err = r.settle(e, stored, v)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(b.changes) == 0 {
		return nil, nil
	}
	b.version = r.version
	return b, r.State.commit()
}

// confirm takes note of a batch's outcome, and returns the entries that stay in doubt.
func (r *run) confirm(b *batch) (left []*entry) {
	for _, e := range b.entries {
		if len(left) < len(b.unwritten) && b.unwritten[len(left)] == e.key {
			e.last.kind, left = inDoubt, append(left, e)
			r.State.note(e.key, e.last)
			continue
		}
		delete(r.conflicts, e.key)
		if e.exists {
			r.latest, r.sentinel = e, cmp.Or(r.sentinel, e)
		} else {
			r.forget(e)
		}
	}
	r.State.confirm(b.version)
	return left
}
