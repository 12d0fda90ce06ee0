package db

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/stream"
)

// A classWriter stores the lines of one loaded class, and seals its segments as they fill.
type classWriter struct {
	log       classlog.Appender
	class     *ledger.Class
	sealAfter int64
	// excerpt is set if the class has only some of its records, and so cannot give a checkpoint.
	excerpt bool
	notes   []byte // as stored
	used    bool   // in this transaction
}

// adopt moves the class into a new transaction, unless another writer has changed its records.
func (c *classWriter) adopt(tx *Tx, name string) bool {
	stored := tx.View.Class(name)
	if stored == nil || stored.Changed != c.log.Changed {
		return false
	}
	*c.log.Class, c.log.Files = *stored, tx.Files
	tx.View.Manifest.Classes[name] = c.log.Class
	return true
}

// isAsLeft reports whether the open segment still ends where this writer's last commit did.
func (c *classWriter) isAsLeft() bool {
	return c.log.Open == nil || c.log.Log().With(c.log.Next, func(r *segment.Reader) error {
		if r.File.Size() != r.Length {
			return io.ErrUnexpectedEOF
		}
		return nil
	}) == nil
}

func (c *classWriter) isFull() bool { return c.log.Open != nil && c.log.Open.Room(c.sealAfter) <= 0 }

// Write takes a delta or tick that the class has not yet applied.
func (c *classWriter) Write(e *stream.Event) error {
	log := &c.log
	c.noteSnapshot(e)
	if c.isFull() && log.CanSealBefore(e) {
		if c.excerpt {
			return errExcerpt
		}
		if err := log.Seal(); err != nil {
			return err
		}
	}
	if log.Open == nil {
		begin := e.Time
		if log.Started {
			begin = log.Clock
		}
		if err := log.Start(begin, c.class, 0); err != nil {
			return err
		}
	}
	if n := len(log.Gaps); n > 0 && log.Gaps[n-1].To == stream.MaxTime {
		log.Gaps[n-1].To = e.Time
	}
	return log.Write(e)
}

// noteSnapshot lets a large first instant count as the checkpoint that the first segment lacks.
// Otherwise the second poll would seal it, only to write every record again.
func (c *classWriter) noteSnapshot(next *stream.Event) {
	open := c.log.Open
	if open != nil && open.Number == 1 && open.Snapshot == 0 && open.Length >= segment.LeastFull &&
		open.Last == open.Begin && (next.Op == stream.Tick || next.Time > open.Last) {
		open.Snapshot = open.Length
	}
}

// sync ends the class's part in a transaction.
func (c *classWriter) sync(commit int64) error {
	if !c.used {
		return nil
	}
	if err := c.class.Settle(); err != nil {
		return err
	}
	notes, err := json.Marshal(c.class.Notes)
	if err != nil {
		return err
	}
	if !bytes.Equal(notes, c.notes) {
		if err := c.log.SaveNotes(notes, commit); err != nil {
			return err
		}
	}
	c.notes, c.used = notes, false
	return c.log.Sync(commit)
}
