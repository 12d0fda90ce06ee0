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
// If its name has holes, it is one such set for each value that fills them.
type Rank struct {
	name, class string
	keys        rankName

	mu               sync.Mutex // transactions are spelled side by side
	path             *record.Selector
	scored           int
	skipped          map[string]bool // the keys whose values were no numbers
	known            record.Names
	placed, unplaced int              // the scored records that had values for the holes, and those that had not
	lacking          *record.Selector // the hole that the last of those could not fill
}

// ParseRanks reads arguments of the form NAME=Class.PATH.
func ParseRanks(args []string) ([]*Rank, error) {
	var ranks []*Rank
	for _, arg := range args {
		name, definition, _ := strings.Cut(arg, "=")
		keys, err := parseRankName(name)
		if err != nil {
			return nil, err
		}
		rank, err := parseRank(name, keys, definition)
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

func parseRank(name string, keys rankName, definition string) (*Rank, error) {
	if name == "" || slices.Contains([]string{ranksKey, stringsKey}, keys[0].text) || definition == "" {
		return nil, fault.Usage("%q is not a ranking; write NAME=Class.PATH, such as best=Player.score", name+"="+definition)
	}
	class, path, err := record.ParseClassPath(definition)
	return &Rank{name: name, keys: keys, class: class, path: path, skipped: map[string]bool{}}, err
}

// Class returns the class whose records are ranked.
func (r *Rank) Class() string { return r.class }

func (r *Rank) definition() string {
	if r.keys.hasHoles() {
		return eachMark + r.class + "." + r.path.Text
	}
	return r.class + "." + r.path.Text
}

// score returns the number by which a block is ranked, if it has one.
func (r *Rank) score(b *store.Block) (n number.Number, ok bool, err error) {
	if b == nil {
		return n, false, nil
	}
	v, err := r.path.Read(b.Record)
	if n, ok = value.Numeric(v); ok {
		r.scored++
	} else if !value.IsMissing(v) {
		r.skipped[b.Key] = true
	} else if r.scored == 0 {
		for _, attr := range b.Attrs() {
			r.known.Learn(attr.Name, attr.Value)
		}
	}
	return n, ok, err
}

// place returns where a change leaves its record.
func (r *Rank) place(change *store.Change) (move, error) {
	score, ok, err := r.score(change.After)
	if !ok {
		return move{member: change.Key}, err
	}
	set, lacking, err := r.keys.keyFor(change.After.Record)
	if lacking == nil {
		r.placed++
	} else {
		r.unplaced, r.lacking = r.unplaced+1, lacking
	}
	return move{change.Key, set, score.Float64()}, err
}

// queue adds the commands that bring the sorted sets up to date with changes.
func (r *Rank) queue(ctx context.Context, tx goredis.Pipeliner, changes []store.Change) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var moves []move
	for i := range changes {
		change := &changes[i]
		if r.keys.owns(change.Key) {
			return r.errOwns(change.Key)
		}
		if class, _ := stream.SplitKey(change.Key); class != r.class {
			continue
		}
		m, err := r.place(change)
		if err != nil {
			return err
		}
		moves = append(moves, m)
	}
	if r.keys.hasHoles() {
		r.queueMoves(ctx, tx, moves)
		return nil
	}
	var members []goredis.Z
	var gone []any
	for _, m := range moves {
		if m.set != "" {
			members = append(members, goredis.Z{Score: m.score, Member: m.member})
		} else {
			gone = append(gone, m.member)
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

func (r *Rank) errOwns(key string) error {
	return fmt.Errorf("%.200s names both a record and a ranking; drop the ranking with HDEL %s %s, and give it another name", key, ranksKey, r.name)
}

func rankFailure(replies []goredis.Cmder) error {
	for _, reply := range replies {
		if err := reply.Err(); err != nil && strings.HasPrefix(reply.Name(), "z") {
			return fmt.Errorf("the record is written, but not the ranking %v: %w; delete that key", reply.Args()[1], err)
		} else if err != nil && reply.Name() == "eval" {
			return fmt.Errorf("the record is written, but not its place in a ranking: %w; delete that key", err)
		}
	}
	return nil
}

// Report warns if the ranking's path found nothing, or found what is no number.
func (r *Rank) Report(warn fault.Warn) {
	if len(r.skipped) > 0 {
		warn.Printf("the ranking %s left out %s of %s, for not being numeric", r.name, fault.Count(len(r.skipped), "value"), r.path.Text)
	} else if r.scored == 0 {
		warn.Printf("no record of the class %s has %s, so the ranking %s got nothing%s", r.class, r.path.Text, r.name, r.known.Suggest(r.path))
	} else if r.placed == 0 && r.unplaced > 0 {
		warn.Printf("no ranked record has text or a number at %s, so the ranking %s got nothing", r.lacking.Text, r.name)
	}
	if slices.ContainsFunc(r.keys, func(part namePart) bool { return part.hole == nil && strings.Contains(part.text, "{") }) {
		warn.Printf("the ranking %s has braces that are taken literally; for a ranking of each value, put them between colons or after the last one, as in top:{user}", r.name)
	}
}
