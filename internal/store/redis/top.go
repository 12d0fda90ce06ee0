package redis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// Top returns the first n of a ranking: the largest first, and ties in key
// order. A sorted set that another program keeps can be read too.
func (s *Store) Top(ctx context.Context, name string, n int) (ranking store.Ranking, err error) {
	rank, err := s.findRank(ctx, name)
	if err != nil {
		return ranking, explain(err)
	}
	members, err := s.candidates(ctx, name, n)
	if err != nil {
		return ranking, err
	}
	var keys []string
	for _, member := range members {
		place := store.Place{Key: fmt.Sprint(member.Member)}
		// An infinity is a number beyond a float's range, which the record will tell.
		place.Number, _ = number.Float(max(-math.MaxFloat64, min(member.Score, math.MaxFloat64)))
		place.Score = place.Number.Append(nil)
		if ranking.Places = append(ranking.Places, place); stream.ValidKey(place.Key) {
			keys = append(keys, place.Key)
		}
	}
	ranking.Column = "score"
	if rank != nil {
		ranking.Column = rank.path.Text
		if err := s.readExactScores(ctx, rank, keys, ranking.Places); err != nil {
			return ranking, err
		}
	}
	slices.SortFunc(ranking.Places, func(a, b store.Place) int {
		return cmp.Or(b.Number.Cmp(a.Number), strings.Compare(a.Key, b.Key))
	})
	ranking.Places = ranking.Places[:min(n, len(ranking.Places))]
	return ranking, nil
}

// findRank returns nil for a sorted set that has no definition.
func (s *Store) findRank(ctx context.Context, name string) (*Rank, error) {
	defined, err := s.client.HGetAll(ctx, ranksKey).Result()
	if err != nil {
		return nil, err
	}
	if definition, ok := defined[name]; ok && strings.HasPrefix(definition, eachMark) {
		return nil, fmt.Errorf("%s is a ranking for each value; write a value in place of the braces", name)
	} else if ok {
		return definedRank(name, definition)
	}
	for pattern, definition := range defined {
		if rank, err := definedRank(pattern, definition); err == nil && rank.keys.owns(name) {
			return rank, nil
		}
	}
	if kind, err := s.client.Type(ctx, name).Result(); err != nil || kind == "zset" {
		return nil, err
	}
	hint := fault.Suggest(name, slices.Collect(maps.Keys(defined)))
	return nil, fmt.Errorf("there is no ranking %s%s", name, cmp.Or(hint, "; make it with apply --rank "+name+"=Class.PATH"))
}

// candidates returns members among which the first n are. Redis lists ties
// backwards from the top, so those in the last place are asked for apart.
func (s *Store) candidates(ctx context.Context, name string, n int) ([]goredis.Z, error) {
	members, err := s.client.ZRevRangeWithScores(ctx, name, 0, int64(n-1)).Result()
	if err != nil || len(members) < n {
		return members, err
	}
	last := members[n-1].Score
	score := strconv.FormatFloat(last, 'g', -1, 64)
	same := &goredis.ZRangeBy{Min: score, Max: score, Count: int64(n)}
	if math.Abs(last) >= 1<<53 {
		same.Count = -1 // different integers share this score
	}
	tied, err := s.client.ZRangeByScoreWithScores(ctx, name, same).Result()
	// A member that moved between the two reads is in both.
	members = slices.DeleteFunc(members, func(z goredis.Z) bool { return z.Score == last })
	above := map[string]bool{}
	for _, member := range members {
		above[fmt.Sprint(member.Member)] = true
	}
	return append(members, slices.DeleteFunc(tied, func(z goredis.Z) bool { return above[fmt.Sprint(z.Member)] })...), err
}

// readExactScores replaces the floats of the sorted set by the records' own values.
func (s *Store) readExactScores(ctx context.Context, rank *Rank, keys []string, places []store.Place) error {
	blocks, err := s.Read(ctx, keys)
	if err != nil {
		return err
	}
	byKey := map[string]*store.Block{}
	for i, key := range keys {
		byKey[key] = blocks[i]
	}
	for i := range places {
		place := &places[i]
		if place.Block = byKey[place.Key]; place.Block == nil || place.Block.Err != nil {
			place.Block = nil
			continue
		}
		v, err := rank.path.Read(place.Block.Record)
		if err != nil {
			return err
		}
		if exact, ok := value.Numeric(v); ok {
			place.Score, place.Number = v, exact
		}
	}
	return nil
}
