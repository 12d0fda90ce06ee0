package db

import (
	"fmt"
	"maps"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/migrate"
	"github.com/deltapipe/deltapipe/internal/history/remote"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
)

// Options configure a Writer.
type Options = txn.Options

// Backend returns what runs the transactions at a place.
func Backend(place string, options Options) txn.Backend {
	if options.Substitute != nil {
		return options.Substitute(options)
	}
	if bucket.IsURL(place) {
		return remote.Open(place, options)
	}
	return local.Open(place, options)
}

// A Writer changes a database. From one transaction to the next, it keeps the classes that nobody else changes.
type Writer struct {
	Place   string
	options Options
	backend txn.Backend

	classes      map[string]*classWriter
	repairs      int64 // as of those classes
	hasCommitted bool
	tx           *Tx
}

// NewWriter returns a Writer, without touching the database.
func NewWriter(place string, options Options) *Writer {
	return &Writer{Place: place, options: options, backend: Backend(place, options), classes: map[string]*classWriter{}}
}

// MayRepeat reports whether Update can call a change twice. If not, input that comes only once need not be kept.
func (w *Writer) MayRepeat() bool { return bucket.IsURL(w.Place) }

// Update commits what change does, whole or not at all. If change fails, nothing is kept.
//
// Where MayRepeat, change can be called again with a newer state of the database. So it must be
// able to read its input twice, and what it tells its caller counts only once Update has returned.
func (w *Writer) Update(change func(*Tx) error) error { return w.UpdateFor(txn.Write, change) }

// UpdateFor is Update for a change that is not a plain write.
func (w *Writer) UpdateFor(purpose txn.Purpose, change func(*Tx) error) error {
	err := w.backend.Retry(func() error {
		defer w.end()
		tx, err := w.begin(purpose)
		if err == nil {
			err = change(tx)
		}
		if err != nil {
			return err
		}
		return tx.commit()
	})
	if w.hasCommitted && vfs.IsFull(err) {
		return fmt.Errorf("%w; the part that this command has committed is safe, and deltapipe stat shows how far it came, so free some space and go on from there", err)
	}
	w.hasCommitted = w.hasCommitted || err == nil && purpose == txn.Write
	return txn.Explain(err)
}

// begin first migrates the database, in a commit of its own, if that is due.
func (w *Writer) begin(purpose txn.Purpose) (*Tx, error) {
	m, files, err := w.backend.Begin(purpose)
	if err != nil {
		return nil, err
	}
	w.tx = &Tx{View: &View{Place: w.Place, Manifest: m, Files: files}, Files: files, writer: w}
	if purpose != txn.Write || m.Repairs != w.repairs {
		clear(w.classes)
	}
	w.repairs = m.Repairs
	maps.DeleteFunc(w.classes, func(name string, c *classWriter) bool { return !c.adopt(w.tx, name) })
	if !migrate.IsDue(m) {
		return w.tx, nil
	}
	if err := w.tx.migration().Run(purpose != txn.Free); err != nil || purpose == txn.Free || len(m.Classes) == 0 {
		return w.tx, err
	}
	if err := w.tx.commit(); err != nil {
		return nil, txn.Interim(err)
	}
	w.end()
	return w.begin(purpose)
}

func (w *Writer) end() {
	if w.tx != nil { // it has not committed
		clear(w.classes)
	}
	w.tx = nil
	w.backend.End()
}

// Compact seals the open segment of each class that is named or matches a pattern, or else of all.
func (w *Writer) Compact(classes ...string) error {
	chosen := classglob.List(classes)
	return w.UpdateFor(txn.Upkeep, func(tx *Tx) error {
		if err := chosen.Check(tx.View.Classes()); err != nil {
			return err
		}
		for _, name := range chosen.Among(tx.View.Classes()) {
			log := classlog.Appender{Class: tx.View.Class(name), Name: name, Files: tx.Files}
			if log.Open == nil {
				continue
			}
			if err := log.Seal(); err != nil {
				return err
			}
			if err := log.Sync(tx.Number()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Convert gives the database the newest format, and merges the segments that are shorter than they would be today.
func (w *Writer) Convert() error {
	return w.UpdateFor(txn.Upkeep, func(tx *Tx) error { return tx.migration().Convert() })
}
