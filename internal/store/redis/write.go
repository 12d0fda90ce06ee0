package redis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/model/value"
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
	if kept.ranks, err = s.allRanks(ctx, true); err != nil {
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
	queue := func(tx goredis.Pipeliner, changes []store.Change) error {
		for i := range changes {
			if err := s.queueRecord(ctx, tx, &changes[i], kept.strings.of(changes[i].Key)); err != nil {
				return err
			}
		}
		for _, rank := range kept.ranks {
			if err := rank.queue(ctx, tx, changes); err != nil {
				return err
			}
		}
		return nil
	}
	return inParts(changes, func(some []store.Change) ([]string, error) {
		if s.isLoad(some, kept) {
			return s.create(ctx, some)
		}
		return s.ifUnchanged(ctx, some, queue)
	})
}

// A queuer adds the commands that make some changes. Their errors come with Exec.
type queuer func(tx goredis.Pipeliner, changes []store.Change) error

func inParts(changes []store.Change, write func([]store.Change) (collided []string, _ error)) error {
	return store.WriteParts(changes, transactionRecords, inFlight, func(some []store.Change) error {
		collided, err := write(some)
		return cmp.Or(explain(err), store.Collided(collided))
	})
}

// ifUnchanged is one transaction, or two of half the size if a key is busy. It compares
// whole records, so it notices the HSET or HINCRBY of a program that knows nothing of versions.
func (s *Store) ifUnchanged(ctx context.Context, changes []store.Change, queue queuer) (collided []string, _ error) {
	keys := store.KeysOf(changes)
	err := s.client.Watch(ctx, func(watching *goredis.Tx) error {
		now, err := s.readWatched(ctx, watching, keys, changes)
		if err != nil {
			return err
		}
		unchanged := make([]store.Change, 0, len(changes))
		for i, change := range changes {
			if store.SameBlock(now[i], change.Before) {
				unchanged = append(unchanged, change)
			} else {
				collided = append(collided, change.Key)
			}
		}
		replies, err := watching.TxPipelined(ctx, func(tx goredis.Pipeliner) error { return queue(tx, unchanged) })
		if isWrongType(err) {
			return cmp.Or(rankFailure(replies), err)
		}
		return err
	}, keys...)
	if !errors.Is(err, goredis.TxFailedErr) {
		return collided, err
	} else if len(changes) == 1 {
		return keys, nil
	}
	first, err := s.ifUnchanged(ctx, changes[:len(changes)/2], queue)
	if err != nil {
		return nil, err
	}
	second, err := s.ifUnchanged(ctx, changes[len(changes)/2:], queue)
	return append(first, second...), err
}

// readWatched needs only one command if all the keys are new, as in a first load.
func (s *Store) readWatched(ctx context.Context, watching *goredis.Tx, keys []string, changes []store.Change) ([]*store.Block, error) {
	if !slices.ContainsFunc(changes, func(change store.Change) bool { return change.Before != nil }) {
		if existing, err := watching.Exists(ctx, keys...).Result(); err != nil || existing == 0 {
			return make([]*store.Block, len(keys)), err
		}
	}
	return s.read(ctx, watching.Pipeline(), keys)
}

// queueRecord changes a hash in place where it can, so that the key keeps its expiry.
func (s *Store) queueRecord(ctx context.Context, tx goredis.Pipeliner, change *store.Change, class *StringClass) error {
	if class != nil {
		if isString, err := class.queue(ctx, tx, change); isString || err != nil {
			return err
		}
	}
	var was storedString
	wasString := false
	if change.Before != nil {
		was, wasString = change.Before.Stored.(storedString)
	}
	if change.IsUpdate() && !wasString {
		queueSet(ctx, tx, change, change.Set, change.Before.Field, change.After.Version == store.Unversioned)
		for _, name := range change.Unset {
			tx.HDel(ctx, change.Key, change.Before.Field(name))
		}
		return nil
	}
	if change.Before != nil {
		tx.Unlink(ctx, change.Key)
	}
	if change.After != nil {
		queueSet(ctx, tx, change, change.After.Attrs(), store.Field, s.isTextCopy(change.After))
		if was.ttl > 0 {
			tx.PExpire(ctx, change.Key, was.ttl)
		}
	}
	return nil
}

func (s *Store) isTextCopy(b *store.Block) bool {
	return slices.ContainsFunc(s.textCopies, func(prefix string) bool { return strings.HasPrefix(b.Key, prefix) }) &&
		!slices.ContainsFunc(b.Attrs(), func(attr stream.Attr) bool { return value.KindOf(attr.Value) != value.String })
}

// queueSet writes fields. As text, they are what another program would write: no quotes, and no version.
// It passes pointers, since any other argument would be copied to the heap.
func queueSet(ctx context.Context, tx goredis.Pipeliner, change *store.Change, attrs []stream.Attr, field func(attr string) string, asText bool) {
	args := append(make([]any, 0, 4+2*len(attrs)), "hset", &change.Key)
	if !asText || len(change.After.Attrs()) == 0 { // a hash with no field would be gone
		version := change.After.Version
		if version == store.Unversioned {
			version = store.NextVersion(version)
		}
		args = append(args, store.VersionField, version)
	}
	for i := range attrs {
		switch name := field(attrs[i].Name); {
		case asText:
			args = append(args, name, value.Text(attrs[i].Value))
		case name == attrs[i].Name:
			args = append(args, &attrs[i].Name, (*bareValue)(&attrs[i].Value))
		default:
			args = append(args, name, (*bareValue)(&attrs[i].Value))
		}
	}
	if len(args) > 2 {
		tx.Do(ctx, args...)
	}
}

type bareValue []byte

func (v *bareValue) MarshalBinary() ([]byte, error) { return toField(*v), nil }
