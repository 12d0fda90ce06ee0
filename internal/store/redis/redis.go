// Package redis keeps each block as a hash at its key, with a field per entry:
//
//	HGETALL Player:mary  →  @version 1767225600000000  name Mary  games[1] {"game":"Game:7"}
//
// It also keeps rankings, as sorted sets, and some classes as plain strings.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A Store is one Redis database.
type Store struct {
	client  *goredis.Client
	wanted  []*Rank       // those that this process was asked to keep
	strings StringClasses // likewise
	// checked is set once the sorted sets of wanted are known to exist.
	checked bool

	written   bool
	run       atomic.Pointer[string] // the run_id of the server last connected to
	restarted atomic.Bool
	// unnamed counts the connections on which the server would not tell its run_id.
	unnamed atomic.Int64
}

// Open prepares to connect. The password counts only if the URL has none.
func Open(address, password string, ranks []*Rank, strings StringClasses) (*Store, error) {
	options, err := goredis.ParseURL(address)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return nil, fault.Usage("%v; write redis://HOST:PORT/DB, where DB is a number", err)
	}
	logging.Disable()
	options.Password = cmp.Or(options.Password, password)
	options.MaxRetries, options.DialerRetries = -1, 1 // the Client retries, and knows when that is safe
	options.ReadTimeout = cmp.Or(options.ReadTimeout, 30*time.Second)
	options.Protocol = cmp.Or(options.Protocol, 2)
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	s := &Store{wanted: ranks, strings: strings}
	options.OnConnect = s.noteRun
	s.client = goredis.NewClient(options)
	s.client.AddHook(&refusals{})
	return s, nil
}

// Close closes the connections.
func (s *Store) Close() error { return s.client.Close() }

// IsTransient reports whether err is a broken connection or a server that is not ready.
func (s *Store) IsTransient(err error) bool {
	if store.IsBroken(err) {
		return true
	}
	return slices.ContainsFunc([]string{"LOADING ", "BUSY ", "TRYAGAIN ", "MASTERDOWN ", "READONLY ", "max number of clients"},
		func(prefix string) bool { return goredis.HasErrorPrefix(err, prefix) })
}

// explain adds a hint to the errors that a user can mend.
func explain(err error) error {
	if !isRefusal(err) {
		return err
	}
	if _, moved := goredis.IsMovedError(err); moved || goredis.HasErrorPrefix(err, "CROSSSLOT") {
		return fmt.Errorf("%w; this is a Redis Cluster, and only a single primary will do", err)
	}
	for prefix, cure := range map[string]string{
		"OOM ":        "free some memory, or raise maxmemory",
		"NOREPLICAS ": "bring the replicas back, or lower min-replicas-to-write",
		"READONLY ":   "name the primary in the URL",
	} {
		if goredis.HasErrorPrefix(err, prefix) {
			return fmt.Errorf("%w; %s", err, cure)
		}
	}
	if goredis.IsAuthError(err) {
		return fmt.Errorf("%w; give the right password in %s", err, store.PasswordVariable)
	}
	return err
}

func isWrongType(err error) bool { return goredis.HasErrorPrefix(err, "WRONGTYPE") }

// Read returns a block, or nil.
func (s *Store) Read(ctx context.Context, key string) (*store.Block, error) {
	return s.blockOf(ctx, key, s.client.HGetAll(ctx, key))
}

// blockOf is decode for a key that may hold a string.
func (s *Store) blockOf(ctx context.Context, key string, reply *goredis.MapStringStringCmd) (*store.Block, error) {
	if !isWrongType(reply.Err()) {
		return decode(key, reply)
	}
	blocks, err := s.readStrings(ctx, key)
	if err != nil {
		return nil, err
	}
	return blocks[0], nil
}

func noRecord(key string) error {
	return fmt.Errorf("%.200s is not a hash, so %w; look at it with redis-cli, or if it is a string, name its field with --string Class.PATH", key, store.ErrNoRecord)
}

func decode(key string, reply *goredis.MapStringStringCmd) (*store.Block, error) {
	hash, err := reply.Result()
	if isWrongType(err) {
		return nil, noRecord(key)
	} else if err != nil || len(hash) == 0 {
		return nil, explain(err)
	}
	fields := make([]stream.Attr, 0, len(hash))
	var respelled *store.Natives
	for name, text := range hash {
		v, err := fromField(text)
		if err != nil {
			return nil, fmt.Errorf("the field %.80q of %.200s cannot be read: %w; delete it, or keep it as base64", name, key, err)
		}
		fields = append(fields, stream.Attr{Name: name, Value: v})
		if string(toField(v)) != text {
			respelled = respelled.With(store.PathOf(name), store.Native{JSON: v, Value: text})
		}
	}
	block, err := store.NewBlock(key, fields)
	if err == nil {
		block.Natives = respelled
	}
	return block, err
}

// readAll returns a block or nil for each key.
func (s *Store) readAll(ctx context.Context, keys []string) ([]*store.Block, error) {
	blocks := make([]*store.Block, 0, len(keys))
	for some := range slices.Chunk(keys, 1000) {
		pipe := s.client.Pipeline()
		replies := make([]*goredis.MapStringStringCmd, len(some))
		for i, key := range some {
			replies[i] = pipe.HGetAll(ctx, key)
		}
		if _, err := pipe.Exec(ctx); err != nil && !isWrongType(err) {
			return nil, explain(err)
		}
		var others []string
		for i, key := range some {
			if isWrongType(replies[i].Err()) {
				others = append(others, key)
			}
		}
		strings, err := s.readStrings(ctx, others...)
		if err != nil {
			return nil, err
		}
		for i, key := range some {
			var block *store.Block
			if isWrongType(replies[i].Err()) {
				block, strings = strings[0], strings[1:]
			} else if block, err = decode(key, replies[i]); err != nil {
				return nil, err
			}
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}

// Version returns a block's version.
func (s *Store) Version(ctx context.Context, key string) (int64, error) {
	text, err := s.client.HGet(ctx, key, store.VersionField).Result()
	switch {
	case errors.Is(err, goredis.Nil):
		exists, err := s.client.Exists(ctx, key).Result()
		return exists * store.Unversioned, err
	case isWrongType(err):
		block, err := s.Read(ctx, key)
		if errors.Is(err, errUnreadable) {
			return store.Unversioned, nil
		} else if errors.Is(err, store.ErrNoRecord) {
			err = nil
		}
		return store.VersionOf(block), err
	}
	return store.ParseVersion(text), explain(err)
}

// Keys returns the keys of a class's hashes, and of its strings if it is kept as such. Other keys are no records.
func (s *Store) Keys(ctx context.Context, class string) (keys []string, err error) {
	classes, err := s.stringClasses(ctx, false)
	if err != nil {
		return nil, err
	}
	kinds := []string{"hash"}
	if classes[class] != nil {
		kinds = append(kinds, "string")
	}
	for _, kind := range kinds {
		scan := s.client.ScanType(ctx, 0, class+":?*", 2000, kind).Iterator() // a class holds no wildcard
		if keys = slices.AppendSeq(keys, scan.Vals(ctx)); scan.Err() != nil {
			return nil, explain(scan.Err())
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// Scan returns the blocks of a class.
func (s *Store) Scan(ctx context.Context, class string) ([]*store.Block, error) {
	keys, err := s.Keys(ctx, class)
	if err != nil {
		return nil, err
	}
	blocks, err := s.readAll(ctx, keys)
	return slices.DeleteFunc(blocks, func(b *store.Block) bool { return b == nil }), err
}
