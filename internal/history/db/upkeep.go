package db

import (
	"errors"
	"path/filepath"

	"github.com/deltapipe/deltapipe/stream"
)

// Compact seals every open segment, in a transaction of its own.
func (w *Writer) Compact() error { return w.Retry(w.compact) }

func (w *Writer) compact() error {
	if err := w.Begin(); err != nil {
		return err
	}
	defer w.Abort()
	w.upkeep = thorough
	for _, name := range w.view().Classes() {
		if w.manifest.Classes[name].Open == nil {
			continue
		}
		if _, err := w.Class(name); err != nil {
			return err
		}
		if err := w.logs[name].seal(); err != nil {
			return explain(err)
		}
	}
	return w.Commit()
}

// Prune drops the segments that no answer from the given time on needs, in a
// transaction of its own. It returns how many they were.
func (w *Writer) Prune(before stream.Time) (dropped int, err error) {
	if w.Races() {
		err = w.Retry(func() (err error) {
			dropped, err = w.pruneInBucket(before)
			return err
		})
		return dropped, err
	}
	if err := w.acquire(); err != nil {
		return 0, err
	}
	defer w.release()
	clear(w.logs)
	w.tidied = false
	// With no room to set leftovers aside, they stay where they are.
	if err = w.catchUp(); isFull(err) && w.manifest != nil {
		err = w.unmark() // with this commit's receipt, a marker would condemn them as torn
	}
	if err != nil {
		return 0, err
	}
	pruned, dropped, err := w.unlistBefore(before)
	if dropped == 0 {
		return 0, err
	}
	w.manifest.Commits++
	if err := w.publishPruned(pruned); err != nil {
		return 0, explain(err)
	}
	for _, name := range pruned {
		err = errors.Join(err, w.sweep(name))
	}
	return dropped, err
}

// pruneInBucket commits even if it drops nothing, since that deletes what an earlier prune retired.
func (w *Writer) pruneInBucket(before stream.Time) (dropped int, err error) {
	if err := w.Begin(); err != nil {
		return 0, err
	}
	defer w.Abort()
	w.upkeep = thorough
	if _, dropped, err = w.unlistBefore(before); err != nil {
		return 0, err
	}
	return dropped, w.commit()
}

// unlistBefore takes the segments that Prune drops off the manifest. It returns their classes and their number.
func (w *Writer) unlistBefore(before stream.Time) (pruned []string, dropped int, err error) {
	view := w.view()
	for _, name := range view.Classes() {
		info := view.Class(name)
		keep, err := view.segmentBefore(name, before)
		if err != nil {
			return nil, 0, err
		}
		if keep <= info.Oldest {
			continue
		}
		// Its checkpoint is about to be the only copy of that state.
		kept, err := view.verify(name, keep)
		if err != nil {
			return nil, 0, err
		}
		// Pruning is a cure for damage, and the counter can make do with what remains. A failed request may pass.
		if err := w.LearnDeletedIDs(name); err != nil && w.Races() && !isDamage(err) {
			return nil, 0, err
		}
		dropped, pruned = dropped+keep-info.Oldest, append(pruned, name)
		info.Sealed = info.Sealed[min(keep-info.Oldest, len(info.Sealed)):]
		info.Oldest, info.Pruned, info.Changed = keep, &Pruned{kept.Begin, min(before, info.Clock)}, w.manifest.Commits+1
	}
	return pruned, dropped, nil
}

// publishPruned makes room for the manifest if the disk is full. The receipt's
// content goes first, since it is about as large. If that is not enough, the pruned
// segments go before the commit; a crash then leaves them missing until the next prune.
func (w *Writer) publishPruned(classes []string) error {
	err := w.publish(draftFile)
	if isFull(err) && len(w.receipts) > 0 {
		_ = w.disk.WriteAt(receiptPath(w.dir, w.receipts.last()), 0, nil) // the next attempt tells whether it helped
		err = w.publish(draftFile)
	}
	for _, class := range classes {
		info := w.manifest.Classes[class]
		files, _ := listSegments(filepath.Join(w.dir, info.Dir))
		for _, file := range files {
			if !isFull(err) || file.number >= info.Oldest {
				break
			}
			if err = w.disk.Remove(filepath.Join(w.dir, info.Dir, file.name)); err == nil {
				err = w.publish(draftFile)
			}
		}
	}
	return err
}
