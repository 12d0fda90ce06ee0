// Package txn is the contract between a writer and the place where its database is.
// Package local keeps it in a directory, and package remote in a bucket.
package txn

import (
	"errors"
	"fmt"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// A Backend runs one transaction at a time.
type Backend interface {
	// Begin returns the last commit's manifest, which is the caller's to change, and the files to write the next one with.
	Begin(Purpose) (*manifest.Manifest, vfs.FS, error)
	// Commit makes m the manifest, whole or not at all. Every file that it names must be synced.
	Commit(m *manifest.Manifest) error
	// End takes back what was not committed. It does nothing unless a transaction has begun.
	End()
	// Retry calls attempt again for as long as a transaction in it loses to another writer's.
	Retry(attempt func() error) error
}

// A Purpose tells a backend how much clearing up a transaction calls for.
type Purpose int

// The purposes.
const (
	Write  Purpose = iota // is frequent, and must be quick
	Upkeep                // also deletes all that no reader may need
	Free                  // is Upkeep that writes no file, and so works on a full disk
	Erase                 // deletes all that it replaces, whoever is reading
	Copy                  // brings in another database's manifest; the place holds no database until the first has committed
)

// Options configure a writer.
type Options struct {
	// Create makes the database if it does not exist.
	Create bool
	// Wait is how long a writer waits for its turn.
	Wait time.Duration
	// Warn, if set, is told when data is set aside.
	Warn func(format string, args ...any)
	// Progress, if set, is told how many segments a conversion has done.
	Progress func(done, total int)
	// Substitute, if set, returns a backend to use in place of the database's own.
	Substitute func(Options) Backend

	// Disk and SealAfter replace the real disk and the least size of a full segment, for tests.
	Disk      vfs.Disk
	SealAfter int64
}

// Warnf calls Warn, if there is one.
func (o Options) Warnf(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(format, args...)
	}
}

// A Committed is a failure that came after the commit. The change is stored, and must not be made again.
type Committed struct {
	// Problem says what is amiss all the same.
	Problem string
	// Cause is not wrapped, so that nobody takes this for a failure to retry.
	Cause error
}

func (c *Committed) Error() string {
	return fmt.Sprintf("the change was committed, so do not repeat it; %s: %v", c.Problem, c.Cause)
}

// Interim is for the error of a commit that is only a step towards the change, which is therefore still to be made.
func Interim(err error) error {
	if committed, ok := errors.AsType[*Committed](err); ok {
		return committed.Cause
	}
	return err
}

// Explain adds a hint to the error of a full disk.
func Explain(err error) error {
	if vfs.IsFull(err) {
		return fmt.Errorf("%w; what was committed before is safe, so free some space and run this again", err)
	}
	return err
}
