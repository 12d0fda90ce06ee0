package db

import (
	"errors"

	"github.com/deltapipe/deltapipe/stream"
)

// Compact seals every open segment, in a transaction of its own.
func (w *Writer) Compact() error {
	if err := w.Begin(); err != nil {
		return err
	}
	defer w.Abort()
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
	if err := w.Begin(); err != nil {
		return 0, err
	}
	defer w.Abort()
	clear(w.logs)
	view := w.view()
	for _, name := range view.Classes() {
		info := view.Class(name)
		keep, err := view.segmentBefore(name, before)
		if err != nil {
			return 0, err
		}
		if keep <= info.Oldest {
			continue
		}
		// Its checkpoint is about to be the only copy of that state.
		kept, err := view.verify(name, keep)
		if err != nil {
			return 0, err
		}
		dropped += keep - info.Oldest
		info.Oldest, info.Pruned, info.Changed = keep, &Pruned{kept.Begin, min(before, info.Clock)}, w.manifest.Commits+1
	}
	if err := w.commit(); err != nil {
		return 0, explain(err)
	}
	for _, info := range w.manifest.Classes {
		err = errors.Join(err, w.sweep(info))
	}
	return dropped, err
}
