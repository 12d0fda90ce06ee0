package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/patch"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
)

const (
	batchRecords = 4000
	batchBytes   = 4 << 20
	// uniqueRounds bounds the tries, each of which may free only one value of a long chain.
	uniqueRounds = 8
)

// A writer is a store's Write or Exchange.
type writer func(context.Context, []store.Change) error

func (r *run) carryOut(ctx context.Context, p *plan) error {
	if p.lost > 0 {
		r.Warn.Printf("%s has lost %s; making them again", r.Name, fault.Count(p.lost, "write"))
	}
	if _, err := r.staleRankings(ctx, p.classes, true); err != nil {
		return err
	}
	for _, entries := range [][]*entry{p.deletes, p.writes} {
		if err := r.sync(ctx, entries, r.Store.Write); err != nil {
			return err
		}
	}
	for _, class := range p.classes {
		if r.rolledBack[class] {
			r.epochs[class] = p.epoch
			r.State.noteEpoch(class, p.epoch)
		}
	}
	r.State.confirm(r.version)
	r.epoch, r.rolledBack = p.epoch, nil
	r.chooseSentinel()
	return nil
}

func (r *run) staleRankings(ctx context.Context, classes []string, rebuild bool) (stale []string, err error) {
	ranked, ok := r.Store.(store.Ranked)
	if !ok {
		return nil, nil
	}
	names := make([]string, len(classes))
	for i, class := range classes {
		names[i] = r.Names.Of(class)
	}
	err = r.Retry(ctx, func() (err error) {
		stale, err = ranked.StaleRankings(ctx, names, rebuild)
		return err
	})
	return stale, err
}

// sync brings some records up to date, a batch at a time.
func (r *run) sync(ctx context.Context, entries []*entry, send writer) error {
	for len(entries) > 0 {
		n := 0
		for size := 0; n < min(len(entries), batchRecords) && size < batchBytes; n++ {
			size += entries[n].size()
		}
		if err := r.syncBatch(ctx, entries[:n], send); err != nil {
			return err
		}
		entries = entries[n:]
	}
	return nil
}

// syncBatch tries again with what is left after a transient fault or a collision.
func (r *run) syncBatch(ctx context.Context, left []*entry, send writer) error {
	err := r.RetryCollisions(ctx, func() error {
		return r.RetryInParts(ctx, func() (progress bool, err error) {
			tried := len(left)
			left, err = r.try(ctx, left, send)
			return len(left) < tried, err
		})
	})
	if errors.Is(err, store.ErrTaken) {
		r.refused, r.taken = append(r.refused, left...), err
		return nil
	} else if errors.Is(err, store.ErrCollision) {
		return fmt.Errorf("%.200s: %w", left[0].key, err)
	}
	return err
}

// retryRefused is for the end of an instant. Deltas merge, so until then the
// record that has a unique value may just not have had its turn to give it up.
func (r *run) retryRefused(ctx context.Context) error {
	for round, stuck := 1, false; len(r.refused) > 0; round++ {
		slices.SortFunc(r.refused, byKey)
		waiting := slices.DeleteFunc(r.refused, func(e *entry) bool { return r.entries[e.key] != e })
		waiting, r.refused = slices.Compact(waiting), nil
		if stuck || round > uniqueRounds {
			if err := r.syncBatch(ctx, waiting, r.Store.(store.Indexed).Exchange); err != nil || len(r.refused) == 0 {
				return err
			}
			return r.taken
		}
		if round%2 == 1 {
			slices.Reverse(waiting) // a chain that runs against one order runs with the other
		}
		if err := r.sync(ctx, waiting, r.Store.Write); err != nil {
			return err
		}
		stuck = len(r.refused) == len(waiting)
	}
	return nil
}

// try reads some records, decides on each, and writes those that it may. It returns those that may not be done.
func (r *run) try(ctx context.Context, entries []*entry, send writer) (left []*entry, err error) {
	unread := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.absent })
	blocks, err := r.Read(ctx, keysOf(unread)...)
	if err != nil {
		return entries, err
	}
	r.version = store.NextVersion(r.version)
	changes, sent := make([]store.Change, 0, len(entries)), make([]*entry, 0, len(entries))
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
			changes, sent = append(changes, change), append(sent, e)
		} else if err == nil {
			err = r.settle(e, stored, v)
		}
		if err != nil {
			return entries, err
		}
	}
	if len(changes) == 0 {
		return nil, nil
	}
	if err := r.State.commit(); err != nil {
		return entries, err
	}
	unwritten, err := r.Write(ctx, send, changes)
	for _, e := range sent {
		if len(unwritten) > 0 && unwritten[0] == e.key {
			e.last.kind = inDoubt
			r.State.note(e.key, e.last)
			left, unwritten = append(left, e), unwritten[1:]
			continue
		}
		delete(r.conflicts, e.key)
		if e.exists {
			r.latest = e
			r.sentinel = cmp.Or(r.sentinel, e)
		} else {
			r.forget(e)
		}
	}
	r.State.confirm(r.version)
	return left, err
}

// intend returns the change for a record, and notes it as made.
func (r *run) intend(e *entry, stored *store.Block) (change store.Change, err error) {
	after := e.record()
	if after != nil {
		if after, err = r.replacement(stored, after); err != nil {
			return change, err
		}
	}
	change = store.NewChange(e.key, stored, after, r.version)
	if err := change.KeepNatives(patch.Result{}); err != nil {
		return change, err
	}
	e.wasLost = e.wasLost || stored == nil && e.last.kind == written
	e.last = writeEntry{kind: written, version: r.version, earlierVersion: store.VersionOf(stored)}
	if !r.remembers() {
		return change, nil
	}
	if stored != nil && stored.Err == nil {
		if e.last.earlierHash, err = r.hashOf(stored.Record); err != nil {
			return change, err
		}
	}
	if after == nil {
		e.last.kind = inDoubt
	} else {
		e.last.digest = r.digest(e)
		e.last.hash, err = r.hashOf(after)
	}
	r.State.note(e.key, e.last)
	return change, err
}

// remembers reports whether a record may be met again, so that its hashes are worth their time.
func (r *run) remembers() bool { return r.State != nil || r.begin.Live() }

func (r *run) hashOf(of *record.Record) (uint64, error) {
	whole, err := of.Value()
	if err != nil {
		return 0, err
	}
	return r.hash(of.Key, whole), nil
}

// settle takes note of a verdict that needs no write.
func (r *run) settle(e *entry, stored *store.Block, v verdict) error {
	if v == foreign || v == contested {
		if _, known := r.conflicts[e.key]; !known {
			r.conflicts[e.key] = false
		}
		return nil
	}
	delete(r.conflicts, e.key)
	if !e.exists {
		if v == inStep || e.last.kind == none {
			r.forget(e)
		}
		return nil
	}
	last := e.last
	if v == inStep && r.remembers() {
		ours, err := r.isOurs(e, stored)
		if err != nil {
			return err
		}
		last = writeEntry{kind: found, version: stored.Version, digest: r.digest(e)}
		if ours && e.last.kind != found {
			last.kind = written
		}
		if last.hash, err = r.hashOf(stored.Record); err != nil {
			return err
		}
	} else if last.kind == inDoubt {
		last.kind = written
	}
	if last.kind != e.last.kind || last.hash != e.last.hash || last.digest != e.last.digest {
		e.last, r.version = last, max(r.version, last.version)
		r.State.note(e.key, last)
	}
	return nil
}

// forget drops the entry of a record that neither the stream nor the store has.
func (r *run) forget(e *entry) {
	if e.last.kind != none {
		r.State.bury(e.key, e.last.version)
	}
	if r.entries[e.key] == e {
		delete(r.entries, e.key)
	}
	if r.sentinel == e {
		r.sentinel = nil
	}
}
