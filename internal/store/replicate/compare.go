package replicate

import (
	"context"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A Differences hears of each record whose value in the store is not the
// stream's, in key order. A value is nil on the side that lacks the record.
type Differences func(key string, stored, wanted []byte) error

// DryRun reports what Apply would change, up to the first tick if the stream is
// live, and then fails if Apply would refuse to. The scope's State must be read-only.
func (c Replica) DryRun(ctx context.Context, scope Scope, feed func(stream.Sink) error, report Differences) error {
	from, err := readSnapshot(scope, feed)
	if err != nil {
		return err
	}
	p, err := c.plan(ctx, from)
	if err != nil {
		return err
	}
	keys := slices.Concat(p.deletes, p.writes)
	blocks, err := c.blocks(ctx, keys)
	if err != nil {
		return err
	}
	if _, err := c.compare(from, keys, blocks, report); err != nil {
		return err
	}
	occupied, err := c.occupied(ctx, keys, func(key string) bool { return blocks[key] != nil })
	if err != nil {
		return err
	} else if len(occupied) > 0 {
		c.Warn.Printf("apply would destroy the value of %s with another type than a record's, first %.200s; the table does not show such values",
			fault.Count(len(occupied), "key"), slices.Min(occupied))
	}
	c.warnUnmet(from)
	if err := c.guard(p); err != nil {
		return err
	}
	if space, ok := c.Store.(store.Keyspace); ok {
		return c.Retry(ctx, func() error { return space.Vet(ctx, keys) })
	}
	return nil
}

// Verify reports how the store differs from the stream's end, or from the first
// tick of a live one, and counts the records that do. With a State it leaves out
// the records that only other writers have. Without one, it compares all of the
// classes that a mirror would cover.
func (c Replica) Verify(ctx context.Context, scope Scope, feed func(stream.Sink) error, report Differences) (int, error) {
	from, err := readSnapshot(scope, feed)
	if err != nil {
		return 0, err
	}
	read := c.readClasses
	if scope.State != nil {
		read = c.readOwn
	}
	blocks, err := read(ctx, from)
	if err != nil {
		return 0, err
	}
	keys := slices.AppendSeq(from.keys(func(_ string, it *item) bool { return it.exists }), maps.Keys(blocks))
	if len(keys) == 0 && scope.State == nil && len(from.covered()) == 0 {
		c.Warn.Printf("the stream has no record, so nothing was compared; name the classes with --class")
	} else if len(keys) == 0 {
		c.warnUnmet(from)
	}
	return c.compare(from, keys, blocks, report)
}

func (c Replica) warnUnmet(from *snapshot) {
	for _, class := range from.covered() {
		if !from.classes[class] && !from.scope.Mirror {
			c.Warn.Printf(unmetClass, class)
		}
	}
}

func (c Replica) readClasses(ctx context.Context, from *snapshot) (map[string]*store.Block, error) {
	blocks := map[string]*store.Block{}
	for _, class := range from.covered() {
		scanned, err := c.scan(ctx, class)
		if err != nil {
			return nil, err
		}
		for _, block := range scanned {
			blocks[block.Key] = block
		}
	}
	return blocks, nil
}

// readOwn reads the stream's records, and those that Apply wrote and should have deleted.
func (c Replica) readOwn(ctx context.Context, from *snapshot) (map[string]*store.Block, error) {
	s := from.scope.State
	if err := s.load(from, recordsTable, deletedTable); err != nil {
		return nil, err
	}
	keys := from.keys(func(key string, it *item) bool {
		class, _ := stream.SplitKey(key)
		return it.exists || it.memo.kind != 0 && from.scope.Covers(class)
	})
	blocks, err := c.blocks(ctx, keys)
	maps.DeleteFunc(blocks, func(key string, block *store.Block) bool {
		it := from.items[key]
		return block == nil || it == nil || !it.exists && !s.owns(it.memo, block.Version)
	})
	return blocks, err
}

func (c Replica) compare(s *snapshot, keys []string, blocks map[string]*store.Block, report Differences) (differing int, _ error) {
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		var r *record.Record
		if it := s.items[key]; it != nil {
			r = it.unpack()
		}
		stored, wanted, err := c.valuesOf(blocks[key], r)
		if err == nil && !value.Equal(stored, wanted) {
			differing++
			err = report(key, stored, wanted)
		}
		if err != nil {
			return differing, err
		}
	}
	return differing, nil
}

// valuesOf puts two sides of a record together. Either may be nil.
func (c Replica) valuesOf(block *store.Block, r *record.Record) (stored, wanted []byte, err error) {
	if block != nil {
		if stored, err = block.Value(); err != nil {
			return nil, nil, err
		}
	}
	if r != nil {
		wanted, err = r.Value()
	}
	if respeller, ok := c.Store.(store.Respeller); ok && stored != nil && wanted != nil && !value.Equal(stored, wanted) {
		stored, wanted = respeller.Respell(r.Key, stored), respeller.Respell(r.Key, wanted)
	}
	return withDigitsOf(wanted, stored), wanted, err
}

// withDigitsOf spells each number in stored as wanted does, where the two are
// equal. A store may give 1.1 back for 1.10, and no write could change that.
func withDigitsOf(wanted, stored []byte) []byte {
	kind := value.KindOf(stored)
	if kind != value.KindOf(wanted) || value.Equal(stored, wanted) {
		return stored
	}
	switch kind {
	case value.Number:
		x, xFits := number.Parse(stored)
		if y, yFits := number.Parse(wanted); xFits && yFits && x.Cmp(y) == 0 {
			return wanted
		}
	case value.Array, value.Object:
		others := map[stream.Step][]byte{}
		for _, member := range value.Members(wanted) {
			others[member.Step] = member.Value
		}
		members := value.Members(stored)
		for i, member := range members {
			members[i].Value = withDigitsOf(others[member.Step], member.Value)
		}
		return value.Join(kind, members)
	}
	return stored
}
