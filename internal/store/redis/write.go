package redis

import (
	"context"
	"errors"
	"slices"

	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A few short transactions at a time keep the server busy while the next is
// spelled, and never hold up its other clients for long.
const (
	transactionRecords = 250
	inFlight           = 3
)

// A schema is what the database asks of every writer.
type schema struct {
	ranks   []*Rank
	strings StringClasses
}

func (s *Store) keepSchema(ctx context.Context) (kept schema, err error) {
	// The rankings go first, or a run that they refuse would have made records of a class's strings.
	if kept.ranks, err = s.keepRanks(ctx); err != nil {
		return kept, explain(err)
	}
	kept.strings, err = s.stringClasses(ctx, true)
	return kept, err
}

// Write makes each change in one transaction with its moves in the rankings.
func (s *Store) Write(ctx context.Context, changes []store.Change) error {
	kept, err := s.keepSchema(ctx)
	if err != nil {
		return err
	}
	s.checked = true
	var group errgroup.Group
	group.SetLimit(inFlight)
	for some := range slices.Chunk(changes, transactionRecords) {
		group.Go(func() error { return s.transact(ctx, some, kept) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if s.restarted.Swap(false) && s.written {
		return store.ErrLost
	}
	s.written = s.written || len(changes) > 0
	return nil
}

func (s *Store) transact(ctx context.Context, changes []store.Change, kept schema) error {
	tx := s.client.TxPipeline()
	found := map[*store.Change]*goredis.StringCmd{}
	for i := range changes {
		if change := &changes[i]; change.IsUpdate() && kept.strings.of(change.Key) == nil {
			found[change] = tx.HGet(ctx, change.Key, store.VersionField)
		}
	}
	if err := queue(ctx, tx, changes, kept); err != nil {
		return err
	}
	// HGET and HSET fail on a key that another program took; the repair below sees to that.
	replies, err := tx.Exec(ctx)
	if err != nil && !errors.Is(err, goredis.Nil) && !isWrongType(err) {
		return explain(err)
	}
	if err := rankFailure(replies); err != nil {
		return err
	}
	// Redis cannot make a write depend on a read, short of a script. So a block
	// that turns out not to have been the one we left is written again, whole.
	var repairs []store.Change
	for change, version := range found {
		if store.ParseVersion(version.Val()) != change.Before.Version {
			repairs = append(repairs, store.Change{Key: change.Key, After: change.After})
		}
	}
	if len(repairs) > 0 {
		return s.transact(ctx, repairs, kept)
	}
	return nil
}

// Swap compares the fields as well as the version, so that it also notices
// the HSET or HINCRBY of a program that knows nothing of versions.
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	kept, err := s.keepSchema(ctx)
	if err != nil {
		return err
	}
	err = s.client.Watch(ctx, func(watching *goredis.Tx) error {
		now, err := s.blockOf(ctx, change.Key, watching.HGetAll(ctx, change.Key))
		if err != nil {
			return err
		}
		if !sameBlock(now, change.Before) {
			return store.ErrCollision
		}
		replies, err := watching.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
			return queue(ctx, tx, []store.Change{change}, kept)
		})
		if isWrongType(err) {
			return rankFailure(replies)
		}
		return err
	}, change.Key)
	if errors.Is(err, goredis.TxFailedErr) {
		return store.ErrCollision
	}
	return explain(err)
}

func sameBlock(a, b *store.Block) bool {
	if a == nil || b == nil {
		return a == b
	}
	set, unset := a.Diff(b.Attrs(), nil)
	return a.Version == b.Version && len(set)+len(unset) == 0
}

// queue adds the commands that make the changes. Their errors come with Exec.
func queue(ctx context.Context, tx goredis.Pipeliner, changes []store.Change, kept schema) error {
	hashes, err := kept.strings.queue(ctx, tx, changes)
	if err != nil {
		return err
	}
	queueHashes(ctx, tx, hashes)
	for _, rank := range kept.ranks {
		if err := rank.queue(ctx, tx, changes); err != nil {
			return err
		}
	}
	return nil
}

func queueHashes(ctx context.Context, tx goredis.Pipeliner, changes []store.Change) {
	var cleared []string
	for i := range changes {
		if !changes[i].IsUpdate() {
			cleared = append(cleared, changes[i].Key)
		}
	}
	if len(cleared) > 0 {
		tx.Unlink(ctx, cleared...)
	}
	for i := range changes {
		switch change := &changes[i]; {
		case change.IsUpdate():
			queueSet(ctx, tx, change, change.Set, change.Before.Field)
			if fields := make([]string, len(change.Unset)); len(fields) > 0 {
				for i, name := range change.Unset {
					fields[i] = change.Before.Field(name)
				}
				tx.HDel(ctx, change.Key, fields...)
			}
		case change.After != nil:
			queueSet(ctx, tx, change, change.After.Attrs(), store.Field)
		}
	}
}

// queueSet passes pointers, since any other argument would be copied to the heap.
func queueSet(ctx context.Context, tx goredis.Pipeliner, change *store.Change, attrs []stream.Attr, field func(attr string) string) {
	args := append(make([]any, 0, 4+2*len(attrs)), "hset", &change.Key, store.VersionField, &change.After.Version)
	for i := range attrs {
		if name := field(attrs[i].Name); name == attrs[i].Name {
			args = append(args, &attrs[i].Name, (*bareValue)(&attrs[i].Value))
		} else {
			args = append(args, name, (*bareValue)(&attrs[i].Value))
		}
	}
	tx.Do(ctx, args...)
}

type bareValue []byte

func (v *bareValue) MarshalBinary() ([]byte, error) { return toField(*v), nil }
