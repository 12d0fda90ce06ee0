package db

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/migrate"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// A Tx is an open transaction. Neither it nor its classes may be used after the change that got it has returned.
type Tx struct {
	// View reads the classes that the transaction has not written to. Changes to its Manifest are committed.
	View *View
	// Files is for a change that goes beyond adding lines to a class.
	Files vfs.FS

	writer *Writer
}

// Number returns that of the commit which the transaction is to be.
func (tx *Tx) Number() int64 { return tx.View.Manifest.Commits + 1 }

// SealAfter returns the argument for segment.Info.Room.
func (tx *Tx) SealAfter() int64 { return tx.writer.options.SealAfter }

// Warn tells the writer's user.
func (tx *Tx) Warn(format string, args ...any) { tx.writer.options.Warnf(format, args...) }

var errExcerpt = errors.New("only some records of the class were loaded, and this needs them all")

// Class returns the named class, with its records loaded. It is empty if it is new.
func (tx *Tx) Class(name string) (*ledger.Class, error) {
	c := tx.writer.classes[name]
	if c == nil || c.excerpt || !c.used && !c.isAsLeft() {
		return tx.load(name, &Scan{})
	}
	c.used = true
	return c.class, nil
}

// Excerpt is Class for a transaction that writes one instant, and only to the records with the given keys.
// The class may lack all the others, and its versions mean nothing; Version has the right ones.
func (tx *Tx) Excerpt(name string, keys ...string) (*ledger.Class, error) {
	info, c := tx.View.Class(name), tx.writer.classes[name]
	if info == nil || info.Open == nil || info.Open.Room(tx.SealAfter()) <= 0 || c != nil && !c.excerpt {
		return tx.Class(name) // it is at hand, or the write will start a segment, whose checkpoint has every record
	}
	return tx.load(name, OfKeys(keys...))
}

func (tx *Tx) load(name string, scan *Scan) (_ *ledger.Class, err error) {
	m := tx.View.Manifest
	if c := tx.writer.classes[name]; c != nil && c.log.HasWritten() {
		return nil, errExcerpt
	}
	if m.Classes[name] == nil {
		m.Classes[name] = m.NewClass(name)
	}
	c := &classWriter{used: true, excerpt: scan.Key != nil, sealAfter: tx.SealAfter()}
	c.log = classlog.Appender{Class: m.Classes[name], Name: name, Files: tx.Files}
	if c.class, err = ledger.NewClass(name, &c.log.Meta, c); err != nil {
		return nil, err
	}
	switch {
	case !c.excerpt && c.isFull():
		err = c.log.ReplayToSeal(c.class.Replay)
	case c.log.Started:
		_, err = tx.View.replay(name, stream.MaxTime+1, scan, c.class.Replay)
	}
	if err != nil {
		return nil, err
	}
	if c.notes, err = c.log.Log().ReadNotes(); err != nil {
		return nil, err
	}
	tx.writer.classes[name] = c
	return c.class, json.Unmarshal(c.notes, &c.class.Notes)
}

// Version returns a record's version, or 0 if it is not live. It comes after Class or Excerpt, and before any write.
func (tx *Tx) Version(key string) (int64, error) {
	name, _ := stream.SplitKey(key)
	if c := tx.writer.classes[name]; !c.excerpt {
		return c.class.Version(key), nil
	}
	return tx.View.VersionAt(key, stream.MaxTime)
}

// Feed returns what is remembered about a feed. Changes to it are committed.
func (tx *Tx) Feed(name string) *ledger.Feed {
	feeds := tx.View.Manifest.Feeds
	if feeds[name] == nil {
		feeds[name] = &ledger.Feed{}
	}
	return feeds[name]
}

// Replace finishes a revision, and makes it the log of its class.
func (tx *Tx) Replace(r *classlog.Revision) error {
	if err := r.Finish(); err != nil {
		return err
	}
	tx.View.Manifest.Classes[r.Name] = r.Class
	delete(tx.writer.classes, r.Name)
	return nil
}

func (tx *Tx) migration() *migrate.Migration {
	return &migrate.Migration{Files: tx.Files, Manifest: tx.View.Manifest, Options: tx.writer.options}
}

func (tx *Tx) commit() error {
	w, m := tx.writer, tx.View.Manifest
	for _, name := range slices.Sorted(maps.Keys(w.classes)) {
		if err := w.classes[name].sync(tx.Number()); err != nil {
			return err
		}
	}
	maps.DeleteFunc(m.Classes, func(_ string, info *ClassInfo) bool { return !info.Started })
	maps.DeleteFunc(m.Feeds, func(_ string, feed *ledger.Feed) bool { return feed.IsEmpty() })
	m.Advance(tx.Files)
	if err := w.backend.Commit(m); err != nil {
		return err
	}
	w.tx = nil
	return nil
}
