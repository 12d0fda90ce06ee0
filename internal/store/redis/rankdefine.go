package redis

import (
	"context"
	"fmt"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/store"
)

// keepRanks returns all the rankings of the database, after defining the wanted ones.
// If it refuses one, it defines none.
func (s *Store) keepRanks(ctx context.Context) ([]*Rank, error) {
	ranks, unfilled, err := s.planRanks(ctx)
	if err != nil {
		return nil, err
	}
	for rank, outdated := range unfilled {
		if err := s.define(ctx, rank, outdated); err != nil {
			return nil, err
		}
	}
	return ranks, nil
}

// planRanks only reads. It returns all the rankings, and for each wanted one that must be filled, the keys to clear first.
func (s *Store) planRanks(ctx context.Context) (ranks []*Rank, unfilled map[*Rank][]string, err error) {
	defined, err := s.client.HGetAll(ctx, ranksKey).Result()
	if err != nil {
		return nil, nil, err
	}
	ranks = slices.Clone(s.wanted)
	for name, definition := range defined {
		if slices.ContainsFunc(s.wanted, func(r *Rank) bool { return r.name == name }) {
			continue
		}
		rank, err := definedRank(name, definition)
		if err != nil {
			return nil, nil, err
		}
		ranks = append(ranks, rank)
	}
	unfilled = map[*Rank][]string{}
	for _, rank := range s.wanted {
		if i := slices.IndexFunc(ranks, func(r *Rank) bool { return r != rank && r.keys.overlaps(rank.keys) }); i >= 0 {
			return nil, nil, fmt.Errorf("the rankings %s and %s could name the same key; give one of them another name", rank.name, ranks[i].name)
		}
		if known := defined[rank.name] == rank.definition(); !known || !s.checked {
			if outdated, err := s.claim(ctx, rank, known); err != nil {
				return nil, nil, err
			} else if outdated != nil {
				unfilled[rank] = outdated
			}
		}
	}
	return ranks, unfilled, nil
}

func definedRank(name, definition string) (rank *Rank, err error) {
	keys := plainName(name)
	classPath, hasHoles := strings.CutPrefix(definition, eachMark)
	if hasHoles {
		keys, err = parseRankName(name)
	}
	if err == nil {
		rank, err = parseRank(name, keys, classPath)
	}
	if err != nil {
		return nil, fmt.Errorf("the hash %s gives the ranking %s as %q, which is not Class.PATH; remove it with HDEL", ranksKey, name, definition)
	}
	return rank, nil
}

// claim returns the keys of a ranking that must be filled, or nil if it is known and filled.
func (s *Store) claim(ctx context.Context, rank *Rank, known bool) ([]string, error) {
	witness, wantedKind, claim := rank.name, "zset", s.claimSet
	if rank.keys.hasHoles() {
		witness, wantedKind, claim = rank.placesKey(), "hash", s.claimSets
	}
	if kind, err := s.client.Type(ctx, witness).Result(); err != nil || kind == wantedKind && known {
		return nil, err
	}
	return claim(ctx, rank)
}

// define fills a ranking from the records that are there.
func (s *Store) define(ctx context.Context, rank *Rank, outdated []string) error {
	blocks, err := s.Scan(ctx, rank.class)
	if err != nil {
		return err
	}
	changes := make([]store.Change, len(blocks))
	for i, block := range blocks {
		changes[i] = store.Change{Key: block.Key, After: block}
	}
	_, err = s.client.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
		tx.Unlink(ctx, outdated...)
		tx.HSet(ctx, ranksKey, rank.name, rank.definition())
		return rank.queue(ctx, tx, changes)
	})
	return err
}

// claimSet returns the one key of a ranking without holes, if that is free or its own.
func (s *Store) claimSet(ctx context.Context, rank *Rank) ([]string, error) {
	kind, err := s.client.Type(ctx, rank.name).Result()
	switch {
	case err != nil:
		return nil, err
	case kind != "zset" && kind != "none":
		return nil, fmt.Errorf("the key %s holds a %s; give the ranking another name", rank.name, kind)
	case kind == "zset":
		// Asked after the type, since another apply may have just made both.
		if ours, err := s.client.HExists(ctx, ranksKey, rank.name).Result(); err != nil {
			return nil, err
		} else if !ours {
			return nil, fmt.Errorf("the key %s holds a sorted set that is not in %s, so another program may own it; give the ranking another name, or delete that key first",
				rank.name, ranksKey)
		}
	}
	return []string{rank.name}, nil
}
