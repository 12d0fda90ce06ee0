package redis

import (
	"context"
	"fmt"
	"slices"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// eachMark starts the definition of a ranking whose name has holes. A program
	// that would take the name literally cannot read it, and so writes nothing.
	eachMark = "each "
	// placesPrefix starts the key of a hash that tells which sorted set each record is in.
	// A writer must take the record out of that one, and may not know its earlier value.
	placesPrefix = "@ranks:"
)

// moveScript takes the hash of places, and for each record its key, its sorted set or "", and its score.
const moveScript = `
local failure
for i = 1, #ARGV, 3 do
  local member, set = ARGV[i], ARGV[i + 1]
  local old = redis.call('HGET', KEYS[1], member)
  if old and old ~= set then
    redis.pcall('ZREM', old, member)
    redis.call('HDEL', KEYS[1], member)
  end
  if set ~= '' then
    local reply = redis.pcall('ZADD', set, ARGV[i + 2], member)
    if type(reply) == 'table' then
      failure = reply.err .. ' (' .. set .. ')'
    else
      redis.call('HSET', KEYS[1], member, set)
    end
  end
end
return failure and redis.error_reply(failure) or 0`

// A move puts a record in a sorted set, or in none if that is "".
type move struct {
	member, set string
	score       float64
}

func (r *Rank) placesKey() string { return placesPrefix + r.name }

func (r *Rank) queueMoves(ctx context.Context, tx goredis.Pipeliner, moves []move) {
	for some := range slices.Chunk(moves, transactionRecords) {
		var args []any
		for _, m := range some {
			args = append(args, m.member, m.set, m.score)
		}
		tx.Eval(ctx, moveScript, []string{r.placesKey()}, args...)
	}
}

// claimSets refuses a ranking with holes whose name covers any key that is not its own.
func (s *Store) claimSets(ctx context.Context, rank *Rank) error {
	scan := s.client.Scan(ctx, 0, rank.keys.glob(), 2000).Iterator()
	found := slices.DeleteFunc(slices.Sorted(scan.Vals(ctx)), func(key string) bool { return !rank.keys.owns(key) })
	if err := scan.Err(); err != nil {
		return err
	}
	// Asked after the scan, since another apply may have just made the sets.
	sets, err := s.client.HVals(ctx, rank.placesKey()).Result()
	if err != nil {
		return err
	}
	slices.Sort(sets)
	for _, key := range found {
		if _, ours := slices.BinarySearch(sets, key); !ours {
			return fmt.Errorf("the ranking %s could name the key %.200s, which is not its own; give the ranking another name, or delete that key first", rank.name, key)
		}
	}
	return nil
}
