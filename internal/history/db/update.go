package db

import (
	"errors"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
)

// Rollback is what a change returns to end its transaction without keeping it. Update then returns nil.
var Rollback = errors.New("the transaction was rolled back") //nolint:staticcheck // it is a signal, as fs.SkipDir is

// A Tx is an open transaction. Neither it nor its classes may be used after the change that got it has returned.
type Tx struct{ w *Writer }

// Update commits what change does, whole or not at all. If change fails, nothing is kept.
//
// Where MayRepeat, change can be called again with a newer state of the database. So it must be
// able to read its input twice, and what it tells its caller counts only once Update has returned.
func (w *Writer) Update(change func(*Tx) error) error {
	err := w.Retry(func() error {
		if err := w.Begin(); err != nil {
			return err
		}
		defer w.Abort()
		if err := change(&Tx{w}); err != nil {
			return err
		}
		return w.Commit()
	})
	if errors.Is(err, Rollback) {
		return nil
	}
	return err
}

// MayRepeat reports whether Update can call a change twice. If not, input that comes only once need not be kept.
func (w *Writer) MayRepeat() bool { return w.Races() }

// Class returns the named class, with its records loaded. It is empty if it is new.
func (tx *Tx) Class(name string) (*ledger.Class, error) {
	if err := tx.w.LearnDeletedIDs(name); err != nil && !isDamage(err) {
		return nil, err
	}
	return tx.w.Class(name)
}

// Feed returns what is remembered about a feed. Changes to it are committed.
func (tx *Tx) Feed(name string) *ledger.Feed { return tx.w.Feed(name) }

// Past is for a transaction that has written nothing. Its change ends with Past.Finish.
func (tx *Tx) Past() *Past { return tx.w.Past() }
