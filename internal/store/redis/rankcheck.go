package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/store"
)

// StaleRankings compares the sorted sets with the records, since a set may have
// been evicted, and other programs change records without a thought for it.
func (s *Store) StaleRankings(ctx context.Context, classes []string, rebuild bool) (stale []string, _ error) {
	ranks, err := s.allRanks(ctx, rebuild)
	if err != nil {
		return nil, explain(err)
	}
	for _, rank := range ranks {
		if !slices.Contains(classes, rank.class) && !slices.Contains(s.wanted, rank) {
			continue
		}
		wrong, err := s.misplaced(ctx, rank)
		if err == nil && rebuild {
			err = s.replace(ctx, rank, wrong)
		}
		if err != nil {
			return nil, explain(err)
		}
		if len(wrong) > 0 {
			stale = append(stale, rank.name)
		}
	}
	return stale, nil
}

// misplaced returns the keys whose place in a ranking is not their record's, each with the sets that it is in.
func (s *Store) misplaced(ctx context.Context, rank *Rank) (map[string][]string, error) {
	want, sets := map[string]move{}, map[string]bool{}
	err := s.Scan(ctx, rank.class, func(block *store.Block) error {
		m, err := rank.place(&store.Change{Key: block.Key, After: block})
		if m.set != "" {
			want[m.member], sets[m.set] = m, true
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var places map[string]string
	if !rank.keys.hasHoles() {
		sets[rank.name] = true
	} else if places, err = s.client.HGetAll(ctx, rank.placesKey()).Result(); err != nil {
		return nil, err
	}
	for _, set := range places {
		sets[set] = true
	}
	pipe, members := s.client.Pipeline(), map[string]*goredis.ZSliceCmd{}
	for set := range sets {
		members[set] = pipe.ZRangeWithScores(ctx, set, 0, -1)
	}
	if _, err := pipe.Exec(ctx); err != nil && !isWrongType(err) {
		return nil, err
	}
	wrong := map[string][]string{}
	for set, reply := range members {
		for _, z := range reply.Val() {
			member := fmt.Sprint(z.Member)
			if want[member] == (move{member, set, z.Score}) && (places == nil || places[member] == set) {
				delete(want, member)
			} else {
				wrong[member] = append(wrong[member], set)
			}
		}
	}
	for member, m := range want {
		if members[m.set].Err() == nil { // else another program has the key, as the record's next write will say
			wrong[member] = append(wrong[member], m.set)
		}
	}
	return wrong, nil
}

// replace gives each misplaced key the place of its record. One that changes meanwhile is left to its writer.
func (s *Store) replace(ctx context.Context, rank *Rank, wrong map[string][]string) error {
	keys := slices.Sorted(maps.Keys(wrong))
	blocks, err := s.Read(ctx, keys)
	if err != nil {
		return err
	}
	changes := make([]store.Change, len(keys))
	for i, key := range keys {
		changes[i] = store.Change{Key: key, Before: blocks[i], After: blocks[i]}
	}
	queue := func(tx goredis.Pipeliner, changes []store.Change) error {
		for _, change := range changes {
			for _, set := range wrong[change.Key] {
				tx.ZRem(ctx, set, change.Key)
			}
		}
		return rank.queue(ctx, tx, changes)
	}
	err = inParts(changes, func(some []store.Change) ([]string, error) { return s.ifUnchanged(ctx, some, queue) })
	if errors.Is(err, store.ErrCollision) {
		return nil
	}
	return err
}
