package db

import (
	"errors"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

var errExcerpt = errors.New("only some records of the class were loaded, and this needs them all")

// Excerpt is Class for a transaction that writes one instant, and only to the records with the given keys.
// The class may lack all the others, and its versions mean nothing; Version has the right ones.
func (w *Writer) Excerpt(name string, keys ...string) (*ledger.Class, error) {
	info, log := w.manifest.Classes[name], w.logs[name]
	if info == nil || info.Open == nil || w.isFull(info.Open) || log != nil && !log.excerpt {
		return w.Class(name) // it is at hand, or the write will start a segment, whose checkpoint has every record
	}
	if log != nil && log.hasWritten() {
		return nil, errExcerpt
	}
	log, err := w.load(name, OfKeys(keys...))
	if err != nil {
		return nil, err
	}
	w.logs[name], log.used = log, true
	return log.class, nil
}

// hasWritten reports whether the log has taken a line in this transaction.
func (l *classLog) hasWritten() bool { return l.used && (l.unsynced || len(l.pending) > 0) }

// Meta returns what is known about a class without loading any of it.
func (w *Writer) Meta(name string) ledger.Meta {
	if info := w.manifest.Classes[name]; info != nil {
		return info.Meta
	}
	return ledger.Meta{}
}

// Version returns a record's version, or 0 if it is not live. It comes after Class or Excerpt, and before any write.
func (w *Writer) Version(key string) (int64, error) {
	name, _ := stream.SplitKey(key)
	if log := w.logs[name]; !log.excerpt {
		return log.class.Version(key), nil
	}
	return w.view().VersionAt(key, stream.MaxTime)
}
