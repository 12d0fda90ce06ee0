package redis

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// ranksKey is a hash of each ranking's Class.PATH, by name. With it, every
// writer keeps every ranking current, and not only the one that asked for it.
const ranksKey = "@ranks"

// A Rank is a sorted set of the keys of a class, scored by the number at a path.
type Rank struct {
	name, class string

	mu              sync.Mutex // transactions are spelled side by side
	path            *record.Selector
	scored, skipped int
	known           record.Names
}

// ParseRanks reads arguments of the form NAME=Class.PATH.
func ParseRanks(args []string) ([]*Rank, error) {
	var ranks []*Rank
	for _, arg := range args {
		name, definition, _ := strings.Cut(arg, "=")
		rank, err := parseRank(name, definition)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(ranks, func(r *Rank) bool { return r.name == name }) {
			return nil, fault.Usage("two rankings are named %s; give each a name of its own", name)
		}
		ranks = append(ranks, rank)
	}
	return ranks, nil
}

func parseRank(name, definition string) (*Rank, error) {
	if name == "" || name == ranksKey || definition == "" {
		return nil, fault.Usage("%q is not a ranking; write NAME=Class.PATH, such as best=Player.score", name+"="+definition)
	}
	class, path, err := record.ParseClassPath(definition)
	return &Rank{name: name, class: class, path: path}, err
}

// Class returns the class whose records are ranked.
func (r *Rank) Class() string { return r.class }

func (r *Rank) definition() string { return r.class + "." + r.path.Text }

// score returns the number by which a block is ranked, if it has one.
func (r *Rank) score(b *store.Block) (n number.Number, ok bool, err error) {
	if b == nil {
		return n, false, nil
	}
	v, err := r.path.Read(b.Record)
	if n, ok = value.Numeric(v); ok {
		r.scored++
	} else if !value.IsMissing(v) {
		r.skipped++
	} else if r.scored == 0 {
		for _, attr := range b.Attrs() {
			r.known.Learn(attr.Name, attr.Value)
		}
	}
	return n, ok, err
}

// queue adds the commands that bring the sorted set up to date with changes.
func (r *Rank) queue(ctx context.Context, tx goredis.Pipeliner, changes []store.Change) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var members []goredis.Z
	var gone []any
	for i := range changes {
		change := &changes[i]
		if change.Key == r.name {
			return fmt.Errorf("%s names both a record and a ranking; drop the ranking with HDEL %s, and give it another name", r.name, ranksKey)
		}
		if class, _ := stream.SplitKey(change.Key); class != r.class {
			continue
		}
		score, ok, err := r.score(change.After)
		if err != nil {
			return err
		} else if ok {
			members = append(members, goredis.Z{Score: score.Float64(), Member: change.Key})
		} else {
			gone = append(gone, change.Key)
		}
	}
	if len(members) > 0 {
		tx.ZAdd(ctx, r.name, members...)
	}
	if len(gone) > 0 {
		tx.ZRem(ctx, r.name, gone...)
	}
	return nil
}

func rankFailure(replies []goredis.Cmder) error {
	for _, reply := range replies {
		if err := reply.Err(); err != nil && strings.HasPrefix(reply.Name(), "z") {
			return fmt.Errorf("the record is written, but not the ranking %v: %w; delete that key", reply.Args()[1], err)
		}
	}
	return nil
}

// keepRanks returns all the rankings of the database, after defining the wanted ones.
func (s *Store) keepRanks(ctx context.Context) ([]*Rank, error) {
	defined, err := s.client.HGetAll(ctx, ranksKey).Result()
	if err != nil {
		return nil, err
	}
	for _, rank := range s.wanted {
		if known := defined[rank.name] == rank.definition(); !known || !s.checked {
			if err := s.define(ctx, rank, known); err != nil {
				return nil, err
			}
		}
		delete(defined, rank.name)
	}
	ranks := slices.Clone(s.wanted)
	for name, definition := range defined {
		rank, err := definedRank(name, definition)
		if err != nil {
			return nil, err
		}
		ranks = append(ranks, rank)
	}
	return ranks, nil
}

func definedRank(name, definition string) (*Rank, error) {
	rank, err := parseRank(name, definition)
	if err != nil {
		return nil, fmt.Errorf("the hash %s gives the ranking %s as %q, which is not Class.PATH; remove it with HDEL", ranksKey, name, definition)
	}
	return rank, nil
}

// define fills a ranking from the records that are there, unless it is known and filled.
func (s *Store) define(ctx context.Context, rank *Rank, known bool) error {
	kind, err := s.client.Type(ctx, rank.name).Result()
	switch {
	case err != nil || kind == "zset" && known:
		return err
	case kind != "zset" && kind != "none":
		return fmt.Errorf("the key %s holds a %s; give the ranking another name", rank.name, kind)
	case kind == "zset":
		// Asked after the type, since another apply may have just made both.
		if ours, err := s.client.HExists(ctx, ranksKey, rank.name).Result(); err != nil {
			return err
		} else if !ours {
			return fmt.Errorf("the key %s holds a sorted set that is not in %s, so another program may own it; give the ranking another name, or delete that key first",
				rank.name, ranksKey)
		}
	}
	blocks, err := s.Scan(ctx, rank.class)
	if err != nil {
		return err
	}
	changes := make([]store.Change, len(blocks))
	for i, block := range blocks {
		changes[i] = store.Change{Key: block.Key, After: block}
	}
	_, err = s.client.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
		tx.Unlink(ctx, rank.name)
		tx.HSet(ctx, ranksKey, rank.name, rank.definition())
		return rank.queue(ctx, tx, changes)
	})
	return err
}

// Report warns if the ranking's path found nothing, or found what is no number.
func (r *Rank) Report(warn fault.Warn) {
	if r.skipped > 0 {
		warn.Printf("the ranking %s left out %s of %s, for not being numeric", r.name, fault.Count(r.skipped, "value"), r.path.Text)
	} else if r.scored == 0 {
		warn.Printf("no record of the class %s has %s, so the ranking %s got nothing%s", r.class, r.path.Text, r.name, r.known.Suggest(r.path))
	}
}
