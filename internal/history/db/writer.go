package db

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
)

// Options configure a Writer.
type Options struct {
	// Create makes the database if it does not exist.
	Create bool
	// Format is that of a new database; 0 means the newest.
	Format Format
	// Wait is how long Begin waits for the lock.
	Wait time.Duration
	// Warn is told when data is set aside.
	Warn func(format string, args ...any)

	// Disk and SealAfter replace the real disk and the least size of a full segment, for tests.
	Disk      Disk
	SealAfter int64
}

// A Writer is a ledger.Book on disk. It holds the lock from Begin to Commit or
// Abort, and keeps the classes that nobody else changes from one transaction to
// the next.
type Writer struct {
	dir     string
	options Options
	disk    Disk

	lock     *os.File
	released time.Time
	manifest *manifest
	logs     map[string]*classLog
	receipts receipts
	durable  bool // the manifest on disk is known to be synced
	tidied   bool // this writer left the directory tidy, as of its manifest

	hasCommitted bool
	revised      bool // the commit leaves former directories

	// In a bucket there is no lock. The stage is the open transaction, and stands in for the disk.
	stage     *stage
	upkeep    upkeep
	isBackup  bool // this writer makes one
	began     time.Time
	losses    int // since the last commit
	firstLoss time.Time
}

// NewWriter returns a Writer, without touching the disk.
func NewWriter(dir string, options Options) *Writer {
	options.Format = cmp.Or(options.Format, NewestFormat)
	if options.Warn == nil {
		options.Warn = func(string, ...any) {}
	}
	return &Writer{dir: dir, options: options, disk: cmp.Or[Disk](options.Disk, RealDisk{}), logs: map[string]*classLog{}}
}

// Begin waits for the lock and starts a transaction.
func (w *Writer) Begin() error {
	if err := bucket.Check(w.dir); err != nil {
		return err
	}
	if w.Races() {
		return w.beginInBucket()
	}
	if err := w.acquire(); err != nil {
		return err
	}
	err := w.catchUp()
	if err == nil {
		err = w.mark()
	}
	if err != nil {
		w.release()
	}
	return w.explain(err)
}

// catchUp reads the manifest, and clears away what other writers left behind.
func (w *Writer) catchUp() error {
	m, known, err := readCurrent(w.dir)
	if errors.Is(err, ErrNoDatabase) && w.options.Create {
		// It comes before any segment, so that segments without one always mean damage.
		if m, err = newManifest(w.options.Format), w.disk.Sync(filepath.Join(w.dir, "..")); err == nil {
			m.Commits = known.last() // a receipt can outlive a database that was deleted file by file
			_, err = m.write(w.disk, w.dir, markerFile)
			err = unfinished(err)
		}
	}
	if err != nil {
		return err
	}
	undisturbed := w.tidied && m.Commits == w.manifest.Commits && isMissing(filepath.Join(w.dir, markerFile))
	w.receipts, w.tidied = known, false
	if w.adopt(m); undisturbed {
		return nil
	}
	return w.tidy(m)
}

// adopt takes the manifest as it is now, and keeps the loaded classes that nobody else has changed.
func (w *Writer) adopt(m *manifest) {
	for name, log := range w.logs {
		if stored := m.Classes[name]; stored != nil && stored.Changed == log.info.Changed && m.Repairs == w.manifest.Repairs {
			m.Classes[name] = log.info
		} else {
			delete(w.logs, name)
		}
	}
	w.manifest = m
}

// IsNew reports whether there is no database yet, without making one.
func (w *Writer) IsNew() bool {
	_, err := readManifest(w.dir)
	return errors.Is(err, ErrNoDatabase)
}

func (w *Writer) acquire() (err error) {
	if w.manifest == nil {
		if m, err := readManifest(w.dir); err == nil && m.Objects != nil {
			return fmt.Errorf("%s is a bucket's objects that another tool has copied, and can only be read; copy it with deltapipe backup, and write to the copy", w.dir)
		} else if errors.Is(err, ErrNoDatabase) {
			if !w.options.Create {
				return err
			}
			if err := w.makeDir(); err != nil {
				return err
			}
		}
	}
	time.Sleep(2*time.Millisecond - time.Since(w.released)) // a writer that was waiting goes first
	w.lock, err = lock(w.dir, w.options.Wait)
	w.durable = false
	return err
}

func (w *Writer) makeDir() error {
	entries, _ := os.ReadDir(w.dir)
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains([]string{lockFile, markerFile, "lost+found"}, name) && name[0] != '.' && !exists(w.dir) {
			return fmt.Errorf("%s holds other files, such as %s, and is not a database; give --db a new or empty directory", w.dir, name)
		}
	}
	return w.explain(w.disk.Mkdir(w.dir))
}

func (w *Writer) release() {
	if w.stage != nil {
		w.stage.discard()
		w.stage, w.upkeep = nil, routine
		return
	}
	_ = w.lock.Close() // nothing was written to it
	w.lock, w.released = nil, time.Now()
}

// view is the database as this transaction has it, for classes that it has not yet written to.
func (w *Writer) view() *View {
	v := newView(w.dir, w.manifest)
	if w.stage != nil {
		v.source = w.stage
	}
	return v
}

// Class returns the named class, with its records loaded.
func (w *Writer) Class(name string) (*ledger.Class, error) {
	log := w.logs[name]
	if log != nil && log.excerpt && log.hasWritten() {
		return nil, errExcerpt
	}
	if log == nil || log.excerpt || !log.used && !log.isAsLeft() {
		var err error
		if log, err = w.load(name, &Scan{}); err != nil {
			return nil, err
		}
		w.logs[name] = log
	}
	log.used = true
	return log.class, nil
}

// Feed returns what is remembered about a feed. Changes to it are committed.
func (w *Writer) Feed(name string) *ledger.Feed {
	if w.manifest.Feeds == nil {
		w.manifest.Feeds = map[string]*ledger.Feed{}
	}
	if w.manifest.Feeds[name] == nil {
		w.manifest.Feeds[name] = &ledger.Feed{}
	}
	return w.manifest.Feeds[name]
}

// Commit makes the transaction durable, whole or not at all, and releases the lock.
func (w *Writer) Commit() error {
	if err := w.commit(); err != nil {
		w.Abort()
		return w.explain(err)
	}
	if w.revised {
		w.revised, w.hasCommitted = false, true
		w.Abort() // which removes them
		return nil
	}
	w.tidied, w.hasCommitted = true, true
	w.release()
	return nil
}

func (w *Writer) commit() error {
	w.manifest.Commits++
	var used []*classLog
	for _, name := range slices.Sorted(maps.Keys(w.logs)) {
		if log := w.logs[name]; log.used {
			if err := log.sync(); err != nil {
				return err
			}
			used = append(used, log)
		}
	}
	maps.DeleteFunc(w.manifest.Classes, func(_ string, info *ClassInfo) bool { return !info.Started })
	maps.DeleteFunc(w.manifest.Feeds, func(_ string, feed *ledger.Feed) bool {
		return len(feed.Classes)+len(feed.Commits) == 0 && feed.Share.IsWhole()
	})
	if err := w.publish(markerFile); err != nil {
		return err
	}
	for _, log := range used {
		if log.reshaped && w.stage == nil {
			_ = w.sweep(log.class.Name) // the commit stands, and the next writer sweeps again
		}
		log.used, log.reshaped, log.committed = false, false, log.info.openName()
	}
	return nil
}

// publish replaces the manifest on disk by way of the named file.
func (w *Writer) publish(via string) error {
	if err := w.completeListings(); err != nil {
		return err
	}
	w.extendAncestry()
	if w.stage != nil {
		return w.publishInBucket()
	}
	content, err := w.manifest.write(w.disk, w.dir, via)
	if w.durable = err == nil; w.durable {
		w.leaveReceipt(w.manifest.Commits, content)
	}
	return err
}

// Abort ends the transaction, if one is open, and takes back what it wrote.
func (w *Writer) Abort() {
	if w.stage != nil {
		clear(w.logs)
		w.release()
	}
	if w.lock == nil {
		return
	}
	// The manifest on disk decides, since a commit can fail after its rename.
	if m, known, err := readCurrent(w.dir); err == nil {
		w.receipts = known
		_ = w.tidy(m) // what it leaves could fill a disk, but the next writer tries again
		for name, log := range w.logs {
			if m.Classes[name] == nil && isEmptyDir(log.dir()) {
				_ = w.disk.Remove(log.dir())
			}
		}
	}
	clear(w.logs)
	w.release()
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

// unfinished is for the error of a commit that is only a step towards the change, which is therefore still to be made.
func unfinished(err error) error {
	if committed, ok := errors.AsType[*Committed](err); ok {
		return committed.Cause
	}
	return err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (w *Writer) explain(err error) error {
	if w.hasCommitted && isFull(err) {
		return fmt.Errorf("%w; the part that this command has committed is safe, and deltapipe stat shows how far it came, so free some space and go on from there", err)
	}
	return explain(err)
}

func explain(err error) error {
	if isFull(err) {
		return fmt.Errorf("%w; what was committed before is safe, so free some space and run this again", err)
	}
	return err
}
