package redis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const keysAtOnce = 1000

// Read returns a block or nil for each key.
func (s *Store) Read(ctx context.Context, keys []string) ([]*store.Block, error) {
	blocks := make([]*store.Block, 0, len(keys))
	for some := range slices.Chunk(keys, keysAtOnce) {
		read, err := s.read(ctx, s.client.Pipeline(), some)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, read...)
	}
	return blocks, nil
}

func (s *Store) read(ctx context.Context, pipe goredis.Pipeliner, keys []string) ([]*store.Block, error) {
	replies := make([]*goredis.MapStringStringCmd, len(keys))
	for i, key := range keys {
		replies[i] = pipe.HGetAll(ctx, key)
	}
	if _, err := pipe.Exec(ctx); err != nil && !isWrongType(err) {
		return nil, explain(err)
	}
	blocks := make([]*store.Block, len(keys))
	var others []int
	for i, reply := range replies {
		switch hash, err := reply.Result(); {
		case isWrongType(err):
			blocks[i], others = noRecord(keys[i]), append(others, i)
		case err != nil:
			return nil, explain(err)
		case len(hash) > 0:
			blocks[i] = s.decode(keys[i], hash)
		}
	}
	return blocks, s.readStrings(ctx, blocks, others)
}

func noRecord(key string) *store.Block {
	return store.Unreadable(key, fmt.Errorf(
		"%.200s is not a hash, so %w; look at it with redis-cli, or if it is a string, name its field with --string Class.PATH", key, store.ErrNoRecord))
}

// decode reads a hash. Only in ours does the spelling of a value tell its type.
func (s *Store) decode(key string, hash map[string]string) *store.Block {
	allText := !s.GuessTypes && store.ParseVersion(hash[store.VersionField]) == store.Unversioned
	fields, lacks := make([]stream.Attr, 0, len(hash)), ""
	for name, text := range hash {
		v, err := fromField(text)
		switch {
		case err != nil:
			return store.Unreadable(key, fmt.Errorf("the field %.80q of %.200s cannot be read: %w; delete it, or keep it as base64", name, key, err))
		case allText:
			v = jsontext.Quote(text)
		case string(toField(v)) != text:
			lacks = "the spacing or quoting of its JSON"
		}
		fields = append(fields, stream.Attr{Name: name, Value: v})
	}
	block := store.NewBlock(key, fields)
	block.AllText, block.Lacks = allText, lacks
	if class := s.strings.of(key); class != nil {
		v, _ := class.path.Read(block.Record) // a record that cannot be put together stays a hash
		block.Outdated = v != nil
	}
	return block
}

// eachKey visits the keys of a class, or of all if that is "", of any type, a page at a time. It leaves
// out the rankings, which may have names such as CLICK:ActiveUsers.
func (s *Store) eachKey(ctx context.Context, class string, visit func(keys []string) error) error {
	ranks, _, err := s.definedRanks(ctx)
	if err != nil && !goredis.IsPermissionError(err) { // a user who is confined to some keys can still read those
		return explain(err)
	}
	for cursor := uint64(0); ; {
		var keys []string
		if keys, cursor, err = s.client.Scan(ctx, cursor, cmp.Or(escapeGlob.Replace(class), "*")+":?*", keysAtOnce).Result(); err != nil {
			return explain(err)
		}
		for _, rank := range ranks {
			keys = slices.DeleteFunc(keys, rank.keys.owns)
		}
		if err := visit(keys); err != nil || cursor == 0 {
			return err
		}
	}
}

// Classes returns the prefixes of the keys.
func (s *Store) Classes(ctx context.Context) ([]string, error) {
	classes := map[string]bool{}
	err := s.eachKey(ctx, "", func(keys []string) error {
		for _, key := range keys {
			if class, _, _ := strings.Cut(key, ":"); !strings.HasPrefix(class, "@") { // those are our own
				classes[class] = true
			}
		}
		return nil
	})
	return slices.Collect(maps.Keys(classes)), err
}

// Keys returns the keys of a class, whatever they hold.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, _ error) {
	err := s.eachKey(ctx, class, func(some []string) error {
		keys = append(keys, some...)
		return nil
	})
	return keys, err
}

// Scan visits the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string, visit func(*store.Block) error) error {
	return s.eachKey(ctx, class, func(keys []string) error {
		blocks, err := s.Read(ctx, keys)
		if err != nil {
			return err
		}
		pipe, lives := s.client.Pipeline(), make([]*goredis.DurationCmd, len(keys))
		for i, key := range keys {
			lives[i] = pipe.PTTL(ctx, key)
		}
		if _, err := pipe.Exec(ctx); err != nil && !goredis.IsPermissionError(err) {
			return explain(err)
		}
		for i, block := range blocks {
			if block != nil && lives[i].Val() > 0 {
				block.Lacks = "its expiry"
			}
		}
		return store.VisitAll(blocks, visit)
	})
}

// Describe tells whether the class has hashes that hold only text, so that a copy gets no quotes and no version.
func (s *Store) Describe(_ context.Context, _ string, foreign bool) ([]byte, error) {
	if !foreign || s.GuessTypes {
		return nil, nil
	}
	return []byte(`{"redis":"text"}`), nil
}

// Prepare takes note of what Describe said.
func (s *Store) Prepare(_ context.Context, class string, description []byte) error {
	if value.Field(description, "redis") != nil {
		s.textCopies = append(s.textCopies, class+":")
	}
	return nil
}
