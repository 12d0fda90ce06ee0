package replicate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/spool"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	batchRecords = 4000
	batchBytes   = 4 << 20
	// mostQueued lets the deltas of a long history merge, yet bounds the lag.
	mostQueued = 4 * batchRecords
)

// A backlog stands between the goroutine that reads a stream and the one that
// writes the store. It holds the live records, and queues those that differ
// from the store's. A record is queued once, however often it changes before
// its turn, so batches grow when the store is slow and need no timer.
type backlog struct {
	limits store.Limited // or nil
	scope  Scope
	work   chan struct{} // wakes the writer

	mu       sync.Mutex
	room     *sync.Cond // wakes the reader
	entries  map[string]*entry
	dormant  map[string]*item // live records that the store had from an earlier run
	queue    []*entry
	deleted  spool.Spool     // keys as JSON strings, in case the store brings them back
	classes  map[string]bool // those met or to be mirrored, and whether each is swept or about to be
	unswept  []string
	unsized  []string // classes that a mirror has newly met
	read     position
	live     bool
	atTick   bool // the last line read is a tick of a live stream
	version  int64
	finished bool  // the reader is done
	failure  error // and why
	stopped  bool  // the writer is done

	aside      map[string]*entry // records that a unique index refused; see Indexed
	asideSince position          // the stream before the first of their deltas
}

type entry struct {
	key    string
	now    *record.Record // nil once deleted
	stored *store.Block   // as last given to the writer, and never changed
	queued bool
	ours   bool     // the store may have a record that Apply wrote or is to delete
	since  position // the stream before the first delta that is not yet written
}

// A position is a place in a stream.
type position struct {
	lines int
	time  stream.Time
}

func (p position) String() string {
	if p.lines <= 1 {
		return "no line of the stream is sure to be in the store"
	}
	return fmt.Sprintf("the store has the stream's first %s, up to %s", fault.Count(p.lines, "line"), clock.Format(p.time, time.UTC))
}

func newBacklog(s store.Store, scope Scope) *backlog {
	b := &backlog{scope: scope, work: make(chan struct{}, 1), entries: map[string]*entry{}, aside: map[string]*entry{}, classes: map[string]bool{}}
	b.limits, _ = s.(store.Limited)
	b.room = sync.NewCond(&b.mu)
	if scope.Mirror {
		for _, class := range scope.Classes {
			b.classes[class] = false
		}
		b.unsized = slices.Collect(maps.Keys(b.classes))
	}
	return b
}

func (b *backlog) Write(e *stream.Event) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for (len(b.queue) >= mostQueued || b.holdsBack()) && !b.stopped {
		b.room.Wait()
	}
	switch {
	case b.stopped:
		return errors.New("the store takes no more")
	case e.Op.HasKey():
		if err := b.apply(e); err != nil {
			return err
		}
	case e.Op == stream.Begin:
		b.live = e.Live()
	case e.Op == stream.End || e.Op == stream.Tick && b.live:
		b.askForSweep()
	}
	b.read = position{b.read.lines + 1, e.Time}
	if b.atTick = e.Op == stream.Tick && b.live; b.holdsBack() {
		b.wakeWriter()
	}
	return nil
}

func (b *backlog) apply(e *stream.Event) error {
	if class, _ := stream.SplitKey(e.Key); !b.scope.Covers(class) {
		return nil
	}
	held := b.find(e.Key)
	if !e.Op.IsWhole() && (held == nil || held.now == nil) {
		return nil
	}
	var next *record.Record
	switch e.Op {
	case stream.Update:
		// The old record must outlast a refusal, and the writer may be reading it.
		if next = held.now; b.limits != nil || held.stored != nil && held.stored.Record == next {
			next = store.NewRecord(e.Key, next.Attrs())
		}
		next.Update(e.Set, e.Unset)
	case stream.State, stream.Create:
		next = store.NewRecord(e.Key, e.Set)
	}
	if b.limits != nil && next != nil {
		if err := b.limits.Check(next); err != nil {
			return err
		}
	}
	if held == nil {
		b.meet(e.Key)
		held = b.add(e.Key)
	}
	held.now = next
	b.enqueue(held)
	return nil
}

func (b *backlog) meet(key string) {
	if !b.scope.Mirror && len(b.scope.Classes) == 0 {
		return
	}
	class, _ := stream.SplitKey(key)
	if _, met := b.classes[class]; !met {
		if b.classes[class] = false; b.scope.Mirror {
			b.unsized = append(b.unsized, class)
		}
	}
}

func (b *backlog) add(key string) *entry {
	held := &entry{key: key}
	b.entries[key] = held
	return held
}

func (b *backlog) enqueue(held *entry) {
	if !held.queued {
		held.queued, held.since = true, b.read
		b.queue = append(b.queue, held)
		b.wakeWriter()
	}
}

func (b *backlog) wakeWriter() {
	select {
	case b.work <- struct{}{}:
	default:
	}
}

// finish is the reader's last call.
func (b *backlog) finish(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.finished, b.failure = true, err
	b.wakeWriter()
}

// stop is the writer's last call.
func (b *backlog) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
	b.deleted.Close()
	b.room.Signal()
}

// A batch is the writer's next piece of work.
type batch struct {
	changes []store.Change
	first   []bool // for each change, whether its record was not ours before
	version int64
	measure []string // classes
	sweep   []string // classes
	since   position // everything before it is written
	tangled bool     // it is the records that were set aside
	last    bool     // it is empty, and nothing follows
	failure error    // the reader's, in the last batch
}

func (b *backlog) take() (batch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.version = store.NextVersion(b.version)
	tangled := b.takeUpAside()
	next := batch{tangled: tangled, changes: make([]store.Change, 0, min(len(b.queue), batchRecords)), version: b.version, sweep: b.unswept, since: b.read}
	if len(b.queue) > 0 {
		next.since = b.queue[0].since
	} else if b.finished && len(b.unswept) == 0 {
		next.last, next.failure = true, b.failure
	}
	if len(b.aside) > 0 && b.asideSince.lines < next.since.lines {
		next.since = b.asideSince
	}
	next.measure, b.unsized, b.unswept = b.unsized, nil, nil
	for size := 0; len(b.queue) > 0 && (tangled || len(next.changes) < batchRecords && size < batchBytes); {
		held := b.queue[0]
		b.queue[0], b.queue, held.queued = nil, b.queue[1:], false
		delete(b.aside, held.key)
		change := store.NewChange(held.key, held.stored, held.now, b.version)
		if change.IsUpdate() && len(change.Set)+len(change.Unset) == 0 {
			continue
		}
		remembered := b.scope.State != nil
		if held.now != nil || held.ours || !remembered || b.scope.Mirror {
			next.changes, next.first = append(next.changes, change), append(next.first, !held.ours)
			held.stored, held.ours = change.After, true
		}
		if held.now == nil {
			if delete(b.entries, held.key); remembered {
				continue
			} else if _, err := b.deleted.Write(jsontext.Quote(held.key)); err != nil {
				return next, err
			}
			continue
		}
		for _, attr := range held.now.Attrs() {
			size += len(attr.Name) + len(attr.Value)
		}
	}
	if len(b.queue) > 0 || b.finished || b.holdsBack() {
		b.wakeWriter()
	}
	b.room.Signal()
	return next, nil
}

// unmetClasses returns the named classes that came to nothing. To a mirror, an
// empty class is no mistake.
func (b *backlog) unmetClasses() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(b.scope.Classes))), func(class string) bool {
		_, met := b.classes[class]
		return met
	})
}
