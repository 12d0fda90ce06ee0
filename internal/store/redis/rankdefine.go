package redis

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// definedRanks returns the rankings that the database defines, and their definitions by name.
func (s *Store) definedRanks(ctx context.Context) (ranks []*Rank, defined map[string]string, err error) {
	if defined, err = s.client.HGetAll(ctx, ranksKey).Result(); err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		rank, err := definedRank(name, defined[name])
		if err != nil {
			return nil, nil, err
		}
		ranks = append(ranks, rank)
	}
	return ranks, defined, nil
}

// allRanks returns the rankings of the database and the wanted ones. A writer
// defines those too, unless it refuses any of them.
func (s *Store) allRanks(ctx context.Context, define bool) ([]*Rank, error) {
	ranks, defined, err := s.definedRanks(ctx)
	if err != nil {
		return nil, err
	}
	ranks = slices.DeleteFunc(ranks, func(known *Rank) bool {
		return slices.ContainsFunc(s.wanted, func(r *Rank) bool { return r.name == known.name })
	})
	ranks = append(ranks, s.wanted...)
	fresh := map[string]string{}
	for _, rank := range s.wanted {
		if i := slices.IndexFunc(ranks, func(r *Rank) bool { return r != rank && r.keys.overlaps(rank.keys) }); i >= 0 {
			return nil, fmt.Errorf("the rankings %s and %s could name the same key; give one of them another name", rank.name, ranks[i].name)
		}
		if defined[rank.name] == rank.definition() {
			continue
		}
		claim := s.claimSet
		if rank.keys.hasHoles() {
			claim = s.claimSets
		}
		if err := claim(ctx, rank); err != nil {
			return nil, err
		}
		fresh[rank.name] = rank.definition()
	}
	if define && len(fresh) > 0 {
		err = s.client.HSet(ctx, ranksKey, fresh).Err()
	}
	return ranks, err
}

// Vet makes Write's checks of the strings and the rankings, and defines neither.
func (s *Store) Vet(ctx context.Context, keys []string) error {
	if _, err := s.stringClasses(ctx, false); err != nil {
		return err
	}
	ranks, err := s.allRanks(ctx, false)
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

// claimSet refuses a ranking without holes unless its key is free or its own.
func (s *Store) claimSet(ctx context.Context, rank *Rank) error {
	kind, err := s.client.Type(ctx, rank.name).Result()
	if err != nil || kind == "none" {
		return err
	} else if kind != "zset" {
		return fmt.Errorf("the key %s holds a %s; give the ranking another name", rank.name, kind)
	}
	// Asked after the type, since another apply may have just made both.
	if ours, err := s.client.HExists(ctx, ranksKey, rank.name).Result(); err != nil || ours {
		return err
	}
	return fmt.Errorf("the key %s holds a sorted set that is not in %s, so another program may own it; give the ranking another name, or delete that key first",
		rank.name, ranksKey)
}
