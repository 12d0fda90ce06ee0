// Package watch writes what an application does to its store as a live stream:
// a checkpoint, and then a delta for each change.
//
// Each tick carries the store's position, which deltapipe append commits with the
// data. A later run takes its checkpoint from that history and goes on from the
// position, so it neither misses nor repeats a change. The position includes a
// hash of the records. If the history's differ, the store is dumped again.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	// tickEvery lets a busy store's changes share a commit.
	tickEvery = 100 * time.Millisecond
	// pollEvery is how often a quiet store's position moves on, and the history learns that it is up to date.
	pollEvery = time.Minute
)

// A watcher is a store.Observer that writes a stream.
type watcher struct {
	*client.Client
	source  store.Watched
	classes []string
	names   []string // the store's, for each class
	ignored map[string]*ignore.Set
	out     *stream.Writer

	records  map[string]*record.Record // by the store's keys
	hash     uint64
	position string
	now      stream.Time // of the last line
	unticked bool

	ticked, polled time.Time
	heard          bool // from the store, since the last fault
}

// Run writes the stream until ctx ends. It looks for its last position in the database at history.
func Run(ctx context.Context, c *client.Client, classes []string, history string, out *stream.Writer) error {
	source, ok := c.Store.(store.Watched)
	if !ok {
		return fault.Usage("only MongoDB tells of its changes; for this store, run noam-store dump … | deltapipe append --mirror from cron")
	}
	w := &watcher{Client: c, source: source, classes: slices.Compact(slices.Sorted(slices.Values(classes))), out: out, now: stream.MinTime}
	for _, class := range w.classes {
		w.names = append(w.names, c.Names.Of(class))
	}
	if err := w.start(ctx, history); err != nil {
		return err
	}
	for {
		err := c.RetryInParts(ctx, func() (progress bool, err error) {
			w.heard = false
			err = source.Watch(ctx, w.names, w.position, w)
			return w.heard, err
		})
		if errors.Is(err, store.ErrPositionLost) {
			c.Warn.Printf("%v; dumping again, so only the outcome of the changes since then is recorded", err)
			err = w.dumpAgain(ctx)
		}
		if ctx.Err() != nil {
			return cmp.Or(w.tick(false), out.Write(&stream.Event{Time: w.now, Op: stream.End}))
		} else if err != nil {
			return err
		}
	}
}

// start writes the checkpoint.
func (w *watcher) start(ctx context.Context, history string) error {
	resumed, err := w.resume(history)
	if err != nil {
		return err
	}
	if !resumed {
		if w.records, w.position, err = w.snapshot(ctx); err != nil {
			return err
		}
		w.now, w.hash = max(w.now, clock.Now()), w.hashOfAll()
	}
	keys, empty := slices.Sorted(maps.Keys(w.records)), slices.Clone(w.classes)
	for _, key := range keys {
		class, _ := w.split(key)
		empty = slices.DeleteFunc(empty, func(other string) bool { return other == class })
	}
	for _, class := range empty {
		if !resumed {
			if err := w.CheckExists(ctx, class); err != nil {
				return err
			}
		}
	}
	begin := stream.NewBegin(w.now, "", true)
	err = header.Add(begin, header.Empty, empty)
	if resumed {
		err = cmp.Or(err, header.Add(begin, header.Position, w.where()))
	}
	if err := cmp.Or(err, w.out.Write(begin)); err != nil {
		return err
	}
	for _, key := range keys {
		if err := w.write(&stream.Event{Op: stream.State, Key: key, Set: w.records[key].Attrs()}); err != nil {
			return err
		}
	}
	w.unticked = true
	return w.tick(!resumed)
}

func (w *watcher) snapshot(ctx context.Context) (records map[string]*record.Record, position string, err error) {
	err = w.Retry(ctx, func() (err error) {
		records = map[string]*record.Record{}
		position, err = w.source.Snapshot(ctx, w.names, func(b *store.Block) error {
			if records[b.Key] != nil {
				return fmt.Errorf("%.200s names two documents; delete one, or give it another _id", b.Key)
			}
			records[b.Key] = b.Record
			return b.Err
		})
		return err
	})
	return records, position, err
}

// dumpAgain writes how the store now differs from the stream, as one instant.
func (w *watcher) dumpAgain(ctx context.Context) error {
	records, position, err := w.snapshot(ctx)
	if err != nil {
		return err
	}
	w.now = max(w.now+1, clock.Now())
	keys := slices.AppendSeq(slices.Collect(maps.Keys(records)), maps.Keys(w.records))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if err := w.set(key, records[key]); err != nil {
			return err
		}
	}
	w.position = position
	return w.tick(true)
}

func (w *watcher) Current(key string) *record.Record { return w.records[key] }

// Changed gives each transaction an instant of its own, at the server's time unless that is behind the stream or ahead of us.
func (w *watcher) Changed(change store.Observed) error {
	if !change.Together {
		if time.Since(w.ticked) >= tickEvery {
			if err := w.tick(false); err != nil {
				return err
			}
		}
		w.now = max(w.now+1, min(stream.Time(change.Time.UnixMicro()), clock.Now()))
	}
	w.position, w.heard = change.Position, true
	return w.set(change.Key, change.Record)
}

func (w *watcher) CaughtUp(position string) error {
	w.position, w.heard = cmp.Or(position, w.position), true
	if err := w.tick(false); err != nil || time.Since(w.polled) < pollEvery {
		return err
	}
	w.now = max(w.now, clock.Now())
	return w.tick(true)
}

// set writes the delta that gives a key a record, or none.
func (w *watcher) set(key string, now *record.Record) error {
	was, e := w.records[key], stream.Event{Op: stream.Update, Key: key}
	switch {
	case now == nil && was == nil:
		return nil
	case now == nil:
		e.Op = stream.Delete
	case was == nil:
		e.Op, e.Set = stream.Create, now.Attrs()
	default:
		if e.Set, e.Unset = was.Diff(now.Attrs(), nil); len(e.Set)+len(e.Unset) == 0 {
			return nil
		}
	}
	w.hash += w.hashOf(key, now) - w.hashOf(key, was)
	w.records[key], w.unticked = now, true
	if now == nil {
		delete(w.records, key)
	}
	return w.write(&e)
}

// write takes an event with the store's key.
func (w *watcher) write(e *stream.Event) error {
	e.Time, e.Key = w.now, stream.JoinKey(w.split(e.Key))
	return w.out.Write(e)
}

// split returns the class and the id of one of the store's keys.
func (w *watcher) split(key string) (class, id string) {
	name, id := stream.SplitKey(key)
	return w.classes[slices.Index(w.names, name)], id
}

// tick ends an instant, if there is one to end. A poll says that the classes are whole and up to date.
func (w *watcher) tick(poll bool) error {
	if !w.unticked && !poll {
		return nil
	}
	e, where := &stream.Event{Time: w.now, Op: stream.Tick}, w.where()
	where.Poll, w.unticked, w.ticked = poll, false, time.Now()
	if poll {
		w.polled = w.ticked
	}
	if err := header.Add(e, header.Position, where); err != nil {
		return err
	}
	return w.out.Write(e)
}
