package replicate

import (
	"context"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/droplimit"
)

// sweep queues the deletion of what a mirror's classes have and the stream has not.
func (w *writer) sweep(ctx context.Context, classes []string) error {
	for _, class := range classes {
		keys, err := w.keys(ctx, class)
		if err != nil {
			return err
		}
		size, measured := w.sizes[class]
		if !measured {
			size = len(keys)
		}
		delete(w.sizes, class)
		strays := w.backlog.strays(keys)
		if err := w.guardShare(droplimit.Share{Class: class, Absent: len(strays), Of: max(size, len(strays))}, w.backlog.scope); err != nil {
			return err
		}
		w.backlog.deleteStrays(strays)
	}
	return nil
}

// measure counts the records of classes that are new to a mirror. Later, the
// stream's own records would make the share that it deletes look smaller.
func (w *writer) measure(ctx context.Context, classes []string) error {
	for _, class := range classes {
		keys, err := w.keys(ctx, class)
		if err != nil {
			return err
		}
		w.sizes[class] = len(keys)
	}
	return nil
}

func (b *backlog) askForSweep() {
	for class, swept := range b.classes {
		if b.scope.Mirror && !swept {
			b.classes[class], b.unswept = true, append(b.unswept, class)
			b.wakeWriter()
		}
	}
}

func (b *backlog) sweepAgain() {
	for class, swept := range b.classes {
		if swept {
			b.unswept = append(b.unswept, class)
			b.wakeWriter()
		}
	}
}

// strays returns those keys that the stream does not have.
func (b *backlog) strays(keys []string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(keys, b.has)
}

func (b *backlog) has(key string) bool { return b.entries[key] != nil || b.dormant[key] != nil }

// deleteStrays spares a key that the stream has got since strays returned it.
func (b *backlog) deleteStrays(keys []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range keys {
		if !b.has(key) {
			held := b.add(key)
			held.ours = true
			b.enqueue(held)
		}
	}
}
