package redis

import (
	"context"
	"fmt"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
)

// Export is Scan, and tells what the class's keys hold that records cannot.
func (s *Store) Export(ctx context.Context, class string) (blocks []*store.Block, leftOut []string, err error) {
	if blocks, err = s.Scan(ctx, class); err != nil {
		return nil, nil, err
	}
	var others, expiring, respelled store.Tally
	isRecord := make(map[string]bool, len(blocks))
	for _, block := range blocks {
		if isRecord[block.Key] = true; block.Natives != nil {
			respelled.Add(block.Key)
		}
	}
	scan := s.client.Scan(ctx, 0, class+":?*", 2000).Iterator()
	keys := slices.Compact(slices.Sorted(scan.Vals(ctx)))
	if err := scan.Err(); err != nil {
		return nil, nil, explain(err)
	}
	defined, err := s.client.HGetAll(ctx, ranksKey).Result()
	if err != nil && !goredis.IsPermissionError(err) {
		return nil, nil, explain(err)
	}
	for name, definition := range defined {
		// A ranking such as CLICK:ActiveUsers holds nothing that the records do not.
		if rank, err := definedRank(name, definition); err == nil {
			keys = slices.DeleteFunc(keys, rank.keys.owns)
		}
	}
	for some := range slices.Chunk(keys, 1000) {
		replies, err := s.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
			for _, key := range some {
				if isRecord[key] {
					pipe.PTTL(ctx, key)
				} else {
					pipe.Type(ctx, key)
				}
			}
			return nil
		})
		if err != nil && !goredis.IsPermissionError(err) { // a user who may read hashes can still dump them
			return nil, nil, explain(err)
		}
		for i, reply := range replies {
			switch reply := reply.(type) {
			case *goredis.DurationCmd:
				if reply.Val() > 0 {
					expiring.Add(some[i])
				}
			case *goredis.StatusCmd:
				if kind := reply.Val(); kind != "hash" && kind != "none" { // else it came or went meanwhile
					others.Add(some[i])
				}
			}
		}
	}
	tell := func(t store.Tally, format, unit string) {
		if t.Count > 0 {
			leftOut = append(leftOut, fmt.Sprintf(format+", first %.200s; Redis's COPY and MIGRATE keep everything", fault.Count(t.Count, unit), t.First))
		}
	}
	tell(others, "%s of another type than hash", "key")
	tell(expiring, "the expiry of %s", "record")
	tell(respelled, "the spacing or quoting of the JSON in %s", "record")
	return blocks, leftOut, nil
}
