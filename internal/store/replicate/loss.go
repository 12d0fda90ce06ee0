package replicate

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// A watch notices that a store has lost writes, although drivers reconnect
// without a word. A server loses its latest writes first, so those are the
// sentinels. Any other writer may undo one too, so that counts as a loss only
// if something has also happened to the server.
type watch struct {
	lastPut, lastDelete sentinel

	epoch string    // the store's, from before the sentinels were last checked
	read  time.Time // when the epoch was read
}

type sentinel struct {
	key     string
	version int64
}

func (w *watch) hasSentinel() bool { return w.lastPut.key != "" || w.lastDelete.key != "" }

// note takes the sentinels from a batch that is written.
func (w *watch) note(written batch) {
	for i := range written.changes {
		change := &written.changes[i]
		latest, outdated := &w.lastPut, &w.lastDelete
		if change.After == nil {
			latest, outdated = outdated, latest
		}
		if *latest = (sentinel{change.Key, written.version}); outdated.key == change.Key {
			*outdated = sentinel{}
		}
	}
}

// check returns ErrLost if the store has gone back in time.
func (w *watch) check(ctx context.Context, s store.Store) (err error) {
	// The epoch is renewed, or a harmless restart would be blamed for a deletion days later.
	epoch, read := w.epoch, w.read
	if time.Since(read) >= idleCheck {
		if epoch, err = s.Epoch(ctx); err != nil {
			return err
		}
		read = time.Now()
	}
	key, err := w.undone(ctx, s)
	if err == nil && key != "" {
		err = w.blame(ctx, s, key)
	}
	if err == nil {
		w.epoch, w.read = epoch, read
	}
	return err
}

// undone returns the key of a sentinel that is older than it was left, or "".
func (w *watch) undone(ctx context.Context, s store.Store) (string, error) {
	if put := w.lastPut; put.key != "" {
		if version, err := s.Version(ctx, put.key); err != nil || version < put.version {
			return put.key, err
		}
	}
	if deleted := w.lastDelete; deleted.key != "" {
		if version, err := s.Version(ctx, deleted.key); err != nil || version != store.Absent && version < deleted.version {
			return deleted.key, err
		}
	}
	return "", nil
}

// blame returns ErrLost if the server, and not another writer, may have undone the write of key.
func (w *watch) blame(ctx context.Context, s store.Store, key string) error {
	class, _ := stream.SplitKey(key)
	dropped, err := s.Dropped(ctx, class)
	if err != nil {
		return err
	}
	epoch, err := s.Epoch(ctx)
	if err == nil && (dropped || epoch != w.epoch) {
		return store.ErrLost
	}
	return err
}

// anyStored returns a block that was given to the writer, or nil.
func (b *backlog) anyStored() *store.Block {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, held := range b.entries {
		if held.stored != nil {
			return held.stored
		}
	}
	return nil
}

// startOver queues every record, deletion and sweep so far. The writer must
// drop the batch that it holds.
func (b *backlog) startOver() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for keys := json.NewDecoder(bufio.NewReader(b.deleted.Reader())); keys.More(); {
		var key string
		if err := keys.Decode(&key); err != nil {
			return fmt.Errorf("reading back the deleted keys: %w", err)
		}
		if b.entries[key] == nil {
			b.add(key)
		}
	}
	b.deleted.Close()
	b.deleted = spool.Spool{}
	for _, held := range b.entries {
		b.enqueue(held)
		held.stored, held.since = nil, position{}
	}
	b.sweepAgain()
	return nil
}
