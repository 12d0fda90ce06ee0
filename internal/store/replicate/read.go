package replicate

import (
	"context"
	"errors"
	"slices"

	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// fewKeys is how many records of a class are read one by one. For more, it is
// usually quicker to scan the class.
const fewKeys = 500

// versions returns the version of each key. Those that it leaves out are Absent.
// A key that holds no record but something else is another program's, so Unversioned.
func (c Replica) versions(ctx context.Context, keys []string) (map[string]int64, error) {
	versions := make(map[string]int64, len(keys))
	err := c.readMany(ctx, keys, func(block *store.Block) { versions[block.Key] = block.Version }, func(key string) error {
		return c.Retry(ctx, func() (err error) {
			versions[key], err = c.Store.Version(ctx, key)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	occupied, err := c.occupied(ctx, keys, func(key string) bool { return versions[key] != store.Absent })
	for _, key := range occupied {
		versions[key] = store.Unversioned
	}
	return versions, err
}

// occupied returns those keys that hold something other than a record.
func (c Replica) occupied(ctx context.Context, keys []string, hasRecord func(key string) bool) (occupied []string, err error) {
	if space, ok := c.Store.(store.Keyspace); ok {
		keys = slices.DeleteFunc(slices.Clone(keys), hasRecord)
		err = c.Retry(ctx, func() (err error) {
			occupied, err = space.Occupied(ctx, keys)
			return err
		})
	}
	return occupied, err
}

// blocks returns the block of each key that the store has, and maybe others.
func (c Replica) blocks(ctx context.Context, keys []string) (map[string]*store.Block, error) {
	blocks := make(map[string]*store.Block, len(keys))
	err := c.readMany(ctx, keys, func(block *store.Block) { blocks[block.Key] = block }, func(key string) (err error) {
		if blocks[key], err = c.Read(ctx, key); errors.Is(err, store.ErrNoRecord) {
			return nil // a scan leaves it out too
		}
		return err
	})
	return blocks, err
}

// readMany gives each key to read, or else the blocks of the key's class to scanned.
func (c Replica) readMany(ctx context.Context, keys []string, scanned func(*store.Block), read func(key string) error) error {
	classes := map[string][]string{}
	for _, key := range keys {
		class, _ := stream.SplitKey(key)
		classes[class] = append(classes[class], key)
	}
	for class, keys := range classes {
		if len(keys) > fewKeys {
			// A scan fails on any record that cannot be read, which may be another writer's.
			if blocks, err := c.Store.Scan(ctx, class); err == nil {
				for _, block := range blocks {
					scanned(block)
				}
				continue
			}
		}
		for _, key := range keys {
			if err := read(key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Replica) scan(ctx context.Context, class string) (blocks []*store.Block, err error) {
	err = c.Retry(ctx, func() (err error) {
		blocks, err = c.Store.Scan(ctx, class)
		return err
	})
	return blocks, err
}

// keys returns the keys of a class, less those that no stream could name.
func (c Replica) keys(ctx context.Context, class string) (keys []string, err error) {
	err = c.Retry(ctx, func() (err error) {
		keys, err = c.Store.Keys(ctx, class)
		return err
	})
	return slices.DeleteFunc(keys, func(key string) bool { return !stream.ValidKey(key) }), err
}
