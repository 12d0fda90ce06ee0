package redis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// stringsKey is a hash of the Class.PATH of each class that is kept as strings, so that every reader and writer knows.
const stringsKey = "@strings"

// A StringClass keeps the value at one path of each record as a plain string at the
// record's key, for GET and INCR. A string has no room for a version or for other
// fields, so one hash per class holds the records as they were written. Where the
// two differ, the string is right. A record without the path is an ordinary hash.
type StringClass struct {
	class string
	path  *record.Selector

	strings, hashes atomic.Int64 // how many records were written as each
}

// StringClasses are keyed by class.
type StringClasses map[string]*StringClass

// ParseStrings reads arguments of the form Class.PATH.
func ParseStrings(args []string) (StringClasses, error) {
	classes := StringClasses{}
	for _, arg := range args {
		class, path, err := record.ParseClassPath(arg)
		switch {
		case err != nil:
			return nil, err
		case path.IsKeyPart():
			return nil, fault.Usage("%s is part of the key; name the path whose value the string is to hold", path.Text)
		case classes[class] != nil:
			return nil, fault.Usage("--string names the class %s twice, and a string holds one value; choose one path", class)
		}
		classes[class] = &StringClass{class: class, path: path}
	}
	return classes, nil
}

func (c StringClasses) of(key string) *StringClass {
	class, _ := stream.SplitKey(key)
	return c[class]
}

func (c *StringClass) definition() string { return c.class + "." + c.path.Text }

func (c *StringClass) recordsKey() string { return stringsKey + ":" + c.class }

// Report warns if the path found nothing.
func (c *StringClass) Report(warn fault.Warn) {
	if c.strings.Load() == 0 && c.hashes.Load() > 0 {
		warn.Printf("no record of the class %s has %s, so all are kept as hashes; to name another path, first run HDEL %s %[1]s", c.class, c.path.Text, stringsKey)
	}
}

// stringClasses returns those that the database defines and the wanted ones. A writer defines those too.
func (s *Store) stringClasses(ctx context.Context, define bool) (StringClasses, error) {
	defined, err := s.client.HGetAll(ctx, stringsKey).Result()
	// A user who is confined to some keys can still work on hashes.
	if err != nil && (len(s.strings) > 0 || !goredis.IsPermissionError(err)) {
		return nil, explain(err)
	}
	var definitions []string
	for _, definition := range defined {
		definitions = append(definitions, definition)
	}
	classes, err := ParseStrings(definitions)
	if err != nil {
		return nil, fmt.Errorf("the hash %s must give each class as Class.PATH, and has %q; mend it with HDEL", stringsKey, definitions)
	}
	for class, wanted := range s.strings {
		known, ok := defined[class]
		if ok && known != wanted.definition() {
			return nil, fmt.Errorf("the strings of the class %s hold %s, not %s; leave out --string, or delete the class's keys and run HDEL %s %[1]s",
				class, known, wanted.definition(), stringsKey)
		}
		if classes[class] = wanted; define && !ok {
			if err := s.client.HSetNX(ctx, stringsKey, class, wanted.definition()).Err(); err != nil {
				return nil, explain(err)
			}
			return s.stringClasses(ctx, define) // another writer may have been first
		}
	}
	return classes, nil
}

// A written is a record as the class's hash has it.
type written struct {
	Version int64           `json:"version"`
	Value   json.RawMessage `json:"value"`
}

// queue adds the commands for a record that becomes a string, and reports whether it does.
func (c *StringClass) queue(ctx context.Context, tx goredis.Pipeliner, change *store.Change) (isString bool, err error) {
	var whole, v []byte
	if change.After != nil {
		if whole, err = change.After.Value(); err != nil {
			return false, err
		}
		if v, _ = c.path.Peek(whole); v == nil {
			c.hashes.Add(1)
		}
	}
	if v == nil {
		tx.HDel(ctx, c.recordsKey(), change.Key)
		return false, nil
	}
	c.strings.Add(1)
	tx.SetArgs(ctx, change.Key, (*bareValue)(&v), goredis.SetArgs{KeepTTL: true})
	tx.HSet(ctx, c.recordsKey(), change.Key, fmt.Appendf(nil, `{"version":%d,"value":%s}`, change.After.Version, whole))
	return true, nil
}

// A storedString marks the block of a string. It keeps its time to live, in case it becomes a hash.
type storedString struct{ ttl time.Duration }

// readStrings replaces some blocks, whose keys held no hash, where those are strings of a class that is kept as such.
func (s *Store) readStrings(ctx context.Context, blocks []*store.Block, which []int) error {
	if len(which) == 0 {
		return nil
	}
	classes, err := s.stringClasses(ctx, false)
	if err != nil {
		return err
	}
	which = slices.DeleteFunc(which, func(i int) bool { return classes.of(blocks[i].Key) == nil })
	replies, err := s.client.TxPipelined(ctx, func(tx goredis.Pipeliner) error {
		for _, i := range which {
			key := blocks[i].Key
			tx.Get(ctx, key)
			tx.HGet(ctx, classes.of(key).recordsKey(), key)
			tx.PTTL(ctx, key)
		}
		return nil
	})
	if err != nil && !errors.Is(err, goredis.Nil) && !isWrongType(err) {
		return explain(err)
	}
	for n, i := range which {
		key, text, stored := blocks[i].Key, replies[3*n].(*goredis.StringCmd), replies[3*n+1].(*goredis.StringCmd)
		if errors.Is(text.Err(), goredis.Nil) {
			blocks[i] = nil
		} else if text.Err() == nil {
			if blocks[i], err = classes.of(key).decode(key, text.Val(), stored.Val()); err != nil {
				blocks[i] = store.Unreadable(key, fmt.Errorf("the string %.200s cannot be read: %w; delete it, or write it again", key, err))
			}
			blocks[i].Stored = storedString{replies[3*n+2].(*goredis.DurationCmd).Val()}
		}
	}
	return nil
}

// decode puts a string into its record, which is "" if another program made the string.
func (c *StringClass) decode(key, text, stored string) (*store.Block, error) {
	w := written{Version: store.Unversioned}
	if stored != "" {
		if err := json.Unmarshal([]byte(stored), &w); err != nil {
			return nil, err
		}
	}
	v, err := fromField(text)
	if err != nil {
		return nil, err
	}
	held, at := c.path.Peek(w.Value)
	if held == nil {
		at = c.path.Path()
	}
	whole, err := value.Set(w.Value, at, v)
	if err != nil {
		return nil, err
	}
	block := store.NewBlock(key, record.Fields(whole))
	block.Version = w.Version
	return block, nil
}
