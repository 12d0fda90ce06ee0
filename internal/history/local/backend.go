package local

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// A Backend is a database's directory, as one writer has it.
type Backend struct {
	Dir     vfs.Dir
	options txn.Options

	lock     io.Closer
	released time.Time
	receipts Receipts
	durable  bool // the manifest on disk is known to be synced

	purpose txn.Purpose
	shapes  map[string]shape // as of Begin, until the transaction has committed
	tidyAt  int64            // the commit as of which this writer left the directory tidy, or -1
}

// A shape changes when a class stops using a file.
type shape struct {
	oldest, next int
	notes        manifest.Notes
}

func shapesOf(m *manifest.Manifest) map[string]shape {
	shapes := map[string]shape{}
	for _, c := range m.Classes {
		shapes[c.Dir] = shape{c.Oldest, c.Next, *cmp.Or(c.Notes, &manifest.Notes{})}
	}
	return shapes
}

// Open returns a Backend, without touching the disk.
func Open(path string, options txn.Options) *Backend {
	return &Backend{Dir: vfs.Dir{Root: path, Disk: cmp.Or[vfs.Disk](options.Disk, vfs.RealDisk{})}, options: options, tidyAt: -1}
}

// Lock waits for the writers' lock, which End releases.
func (b *Backend) Lock() (err error) {
	if err := bucket.Check(b.Dir.Root); err != nil {
		return err
	}
	if b.released.IsZero() {
		if err := b.checkPlace(); err != nil {
			return err
		}
	}
	time.Sleep(2*time.Millisecond - time.Since(b.released)) // a writer that was waiting goes first
	b.lock, err = b.Dir.Lock(b.options.Wait)
	b.durable = false
	return err
}

// checkPlace keeps the lock out of a directory that is no database, and makes one that is to be.
func (b *Backend) checkPlace() error {
	names, _ := b.Dir.List(".") // before the manifest, which another writer may be creating
	m, _, err := Read(b.Dir)
	if err == nil && m.Objects != nil {
		return fmt.Errorf("%s is a bucket's objects that another tool has copied, and can only be read; copy it with deltapipe backup, and write to the copy", b.Dir.Root)
	} else if !errors.Is(err, manifest.ErrNoDatabase) {
		return nil
	} else if !b.options.Create {
		return err
	}
	for _, name := range names {
		if !slices.Contains([]string{vfs.LockFile, MarkerFile, "lost+found"}, name) && name[0] != '.' {
			return fmt.Errorf("%s holds other files, such as %s, and is not a database; give --db a new or empty directory", b.Dir.Root, name)
		}
	}
	return b.Dir.Mkdir(".")
}

// Read is the package's Read, for the holder of the lock.
func (b *Backend) Read() (m *manifest.Manifest, _ Receipts, err error) {
	m, b.receipts, err = Read(b.Dir)
	return m, b.receipts, err
}

// Begin clears away what other writers left behind.
func (b *Backend) Begin(purpose txn.Purpose) (*manifest.Manifest, vfs.FS, error) {
	if err := b.Lock(); err != nil {
		return nil, nil, err
	}
	b.purpose = purpose
	m, err := b.readOrCreate()
	if err == nil {
		err = b.prepare(m)
	}
	if err != nil {
		b.End()
		return nil, nil, err
	}
	b.shapes = shapesOf(m)
	return m, b.Dir, nil
}

func (b *Backend) readOrCreate() (*manifest.Manifest, error) {
	m, _, err := b.Read()
	isNew := errors.Is(err, manifest.ErrNoDatabase) && b.options.Create
	if b.purpose == txn.Copy && (isNew || errors.Is(err, manifest.ErrUnfinished)) {
		return manifest.New(), nil
	} else if !isNew {
		return m, err
	}
	// It comes before any segment, so that segments without one always mean damage.
	m = manifest.New()
	m.Commits = b.receipts.Last() // a receipt can outlive a database that was deleted file by file
	if err := b.Dir.Sync(".."); err != nil {
		return nil, err
	}
	_, err = b.replaceManifest(m, MarkerFile)
	return m, txn.Interim(err)
}

// prepare says that whatever the manifest does not name from now on is this transaction's.
func (b *Backend) prepare(m *manifest.Manifest) (err error) {
	if b.tidyAt != m.Commits || b.Dir.Has(MarkerFile) || b.purpose != txn.Write {
		err = b.tidy(m, false)
	}
	b.tidyAt = -1
	switch {
	case b.purpose == txn.Free && vfs.IsFull(err):
		// With no room to set leftovers aside, they stay. With this commit's receipt, a marker would condemn them as torn.
		return b.Unmark()
	case err != nil || b.purpose == txn.Free:
		return err
	case b.purpose == txn.Copy:
		return b.markUnfinished()
	case b.receipts.Last() != m.Commits:
		content, err := vfs.ReadFile(b.Dir, vfs.ManifestFile)
		if err = errors.Join(err, b.Dir.Sync(".")); err != nil {
			return err
		}
		b.leaveReceipt(m.Commits, content)
	}
	return b.Dir.WriteAt(MarkerFile, 0, nil)
}

func (b *Backend) markUnfinished() error {
	return errors.Join(vfs.WriteSynced(b.Dir, UnfinishedFile, 0, nil), b.Dir.Sync("."))
}

// Commit also deletes the files that m has replaced.
func (b *Backend) Commit(m *manifest.Manifest) (err error) {
	switch b.purpose {
	case txn.Free:
		err = b.publishMakingRoom(m)
	case txn.Copy:
		if err = errors.Join(b.Dir.Sync("."), b.Dir.Sync("..")); err == nil {
			err = b.publish(m, UnfinishedFile)
		}
	default:
		err = b.publish(m, MarkerFile)
	}
	if err != nil {
		return err
	}
	if b.purpose != txn.Write || !maps.Equal(b.shapes, shapesOf(m)) {
		err = b.removeReplaced(m)
	}
	b.shapes = nil
	if err != nil && b.purpose != txn.Write {
		return &txn.Committed{Problem: "the files that it replaced stay until the next write deletes them", Cause: err}
	} else if err == nil && b.purpose == txn.Write {
		b.tidyAt = m.Commits
	}
	return nil
}

// Publish is Commit for the holder of the lock who has not called Begin. It deletes nothing.
func (b *Backend) Publish(m *manifest.Manifest) error { return b.publish(m, draftFile) }

func (b *Backend) publish(m *manifest.Manifest, via string) error {
	content, err := b.replaceManifest(m, via)
	b.durable = err == nil
	if err == nil && (via != UnfinishedFile || len(b.receipts) > 0) {
		b.leaveReceipt(m.Commits, content)
	}
	return err
}

// replaceManifest goes by way of the named file, so that a marker goes in the same step. It returns what it wrote.
func (b *Backend) replaceManifest(m *manifest.Manifest, via string) ([]byte, error) {
	content, err := m.Encode()
	if err != nil {
		return nil, err
	}
	if err := vfs.WriteSynced(b.Dir, via, 0, content); err != nil {
		return nil, err
	}
	if err := b.Dir.Rename(via, vfs.ManifestFile); err != nil {
		return nil, err
	}
	if err := b.Dir.Sync("."); err != nil {
		return nil, &txn.Committed{Problem: "it could not be synced, and may be lost in a power cut", Cause: err}
	}
	return content, nil
}

// leaveReceipt replaces the earlier receipts with that of a durable manifest.
// The commit stands whatever fails here, and even an empty file has the right name.
func (b *Backend) leaveReceipt(commit int64, content []byte) {
	_ = b.Dir.WriteAt(manifest.Receipts.Name(commit), 0, content)
	for _, earlier := range b.receipts {
		if earlier < commit {
			_ = b.Dir.Remove(manifest.Receipts.Name(earlier))
		}
	}
	b.receipts = Receipts{commit}
}

// publishMakingRoom first gives up the receipt's content, which is about as large as the manifest. If that is not
// enough, pruned segments go before the commit; a crash then leaves them missing until the next prune.
func (b *Backend) publishMakingRoom(m *manifest.Manifest) error {
	err := b.Publish(m)
	if vfs.IsFull(err) && len(b.receipts) > 0 {
		_ = b.Dir.WriteAt(manifest.Receipts.Name(b.receipts.Last()), 0, nil) // the next attempt tells whether it helped
		err = b.Publish(m)
	}
	for _, c := range m.Classes {
		files, _ := segment.List(b.Dir, c.Dir) // what cannot be listed cannot be removed
		for _, file := range files {
			if !vfs.IsFull(err) || file.Number >= c.Oldest {
				break
			}
			if err = b.Dir.Remove(c.File(file.String())); err == nil {
				err = b.Publish(m)
			}
		}
	}
	return err
}

// End releases the lock.
func (b *Backend) End() {
	if b.lock == nil {
		return
	}
	if b.shapes != nil {
		// The manifest on disk decides, since a commit can fail after its rename.
		if m, _, err := b.Read(); err == nil {
			_ = b.tidy(m, b.purpose != txn.Free) // what it leaves could fill a disk, but the next writer tries again
		}
	}
	_ = b.lock.Close() // nothing was written to it
	b.lock, b.released, b.shapes = nil, time.Now(), nil
}

// Retry calls attempt once: the holder of the lock has no rival.
func (*Backend) Retry(attempt func() error) error { return attempt() }
