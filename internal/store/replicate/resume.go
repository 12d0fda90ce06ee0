package replicate

import (
	"cmp"
	"context"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/stream"
)

// startPlanned holds the stream back until its snapshot is whole, and gives the
// backlog only the difference between that and the store. The rest of the stream
// then goes to the backlog.
func (w *writer) startPlanned(ctx context.Context, feed func(stream.Sink) error) error {
	from, whole, planned := newSnapshot(w.backlog.scope), make(chan error, 1), make(chan struct{})
	defer close(planned)
	go func() {
		holding := true
		err := feed(stream.SinkFunc(func(e *stream.Event) error {
			if holding {
				if holding = !from.take(e); holding {
					return nil
				}
				whole <- nil
				<-planned
			}
			return w.backlog.Write(e)
		}))
		if holding {
			whole <- cmp.Or(err, stream.ErrCutShort)
		}
		w.backlog.finish(err)
	}()
	var p *plan
	err := <-whole
	if err == nil {
		p, err = w.plan(ctx, from)
	}
	if err == nil {
		err = w.guard(p)
	}
	if err != nil {
		return fmt.Errorf("%w\nnothing was written to the store", err)
	}
	w.watch = p.watch
	w.backlog.follow(p)
	return nil
}

// follow queues a plan's changes, and lets the snapshot's other records lie dormant.
func (b *backlog) follow(p *plan) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Deletions go first, since a new record may take over a value that must be unique.
	for _, key := range p.deletes {
		held := b.add(key)
		held.ours = true
		b.enqueue(held)
	}
	for _, key := range p.writes {
		held, it := b.add(key), p.items[key]
		held.now, held.ours = it.unpack(), it.memo.mayBeStored()
		delete(p.items, key)
		b.enqueue(held)
	}
	for _, it := range p.list {
		if !it.exists {
			delete(p.items, it.key)
		}
	}
	p.list = nil    // or it would keep each record alive after its deletion
	b.unsized = nil // the plan has swept them
	b.dormant, b.live, b.read, b.version = p.items, p.live, p.read, p.latest
	for _, class := range p.covered() {
		if p.classes[class] || b.scope.Mirror {
			b.classes[class] = b.scope.Mirror
		}
	}
	if b.scope.State != nil {
		b.scope.State.Skipped = len(b.dormant)
	}
	b.wakeWriter()
}

// find returns the entry of a key, or nil. It wakes a dormant record.
func (b *backlog) find(key string) *entry {
	held := b.entries[key]
	if it := b.dormant[key]; it != nil {
		delete(b.dormant, key)
		held = b.add(key)
		held.now, held.ours = it.unpack(), true
		held.stored = &store.Block{Record: held.now, Version: it.memo.version}
	}
	return held
}

// mend writes again only what the store has lost, as the state tells.
func (w *writer) mend(ctx context.Context, dropped batch) error {
	scope := w.backlog.scope
	known := newSnapshot(scope)
	r, err := w.review(ctx, scope.State, known, true)
	if err != nil {
		return err
	}
	if r.lost > 0 {
		w.Warn.Printf("%s has lost %s; making them again", w.Name, fault.Count(r.lost, "write"))
	}
	w.watch = r.watch
	keys := known.keys(func(key string, it *item) bool {
		class, _ := stream.SplitKey(key)
		return it.memo.kind == unknown && scope.Covers(class)
	})
	for _, change := range dropped.changes {
		keys = append(keys, change.Key)
	}
	w.backlog.redo(keys, known)
	return nil
}

// redo queues some records to be written whole, or deleted, and every sweep so far.
func (b *backlog) redo(keys []string, known *snapshot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range keys {
		held := b.find(key)
		if held == nil {
			held = b.add(key)
		}
		b.enqueue(held)
		it := known.items[key]
		held.stored, held.since, held.ours = nil, position{}, it != nil && it.memo.mayBeStored()
	}
	b.sweepAgain()
}
