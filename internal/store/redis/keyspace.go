package redis

import (
	"context"
	"slices"

	goredis "github.com/redis/go-redis/v9"
)

// Occupied returns those keys that exist, with any type.
func (s *Store) Occupied(ctx context.Context, keys []string) (occupied []string, _ error) {
	for some := range slices.Chunk(keys, 1000) {
		pipe := s.client.Pipeline()
		replies := make([]*goredis.IntCmd, len(some))
		for i, key := range some {
			replies[i] = pipe.Exists(ctx, key)
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return nil, explain(err)
		}
		for i, key := range some {
			if replies[i].Val() > 0 {
				occupied = append(occupied, key)
			}
		}
	}
	return occupied, nil
}

// Vet makes Write's checks of the strings and the rankings, and defines neither.
func (s *Store) Vet(ctx context.Context, keys []string) error {
	if _, err := s.stringClasses(ctx, false); err != nil {
		return err
	}
	ranks, _, err := s.planRanks(ctx)
	if err != nil {
		return explain(err)
	}
	for _, rank := range ranks {
		if i := slices.IndexFunc(keys, rank.keys.owns); i >= 0 {
			return rank.errOwns(keys[i])
		}
	}
	return nil
}
