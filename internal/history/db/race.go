package db

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// ErrLost ends a transaction in a bucket if another writer has committed since it began. Nothing of it is stored.
var ErrLost = errors.New("another writer committed first")

// Races reports whether the writer has no lock, so that a transaction may end with ErrLost.
func (w *Writer) Races() bool { return bucket.IsURL(w.dir) }

// Retry runs transactions again while they end with ErrLost, for as long as a writer would wait for a lock.
// Each commit starts that time anew.
func (w *Writer) Retry(transactions func() error) error {
	for {
		err := transactions()
		if !errors.Is(err, ErrLost) {
			return err
		}
		if w.Abort(); w.losses == 0 {
			w.firstLoss = time.Now()
		}
		if w.losses++; time.Since(w.firstLoss) >= w.options.Wait {
			return fmt.Errorf("other writers kept committing to %s first, for %v; let them finish, or allow more time with --wait", w.dir, w.options.Wait)
		}
		// Writers that pause for different times, of about the length of a transaction, come to take turns.
		time.Sleep(rand.N(1 + min(time.Since(w.began)<<min(w.losses, 4), 5*time.Second)))
	}
}

// beginInBucket starts from the manifest as it is now.
func (w *Writer) beginInBucket() error {
	if !bucket.IsWritable(w.dir) {
		return fmt.Errorf("%s can only be read; write to the database that it was published from, or to a copy made with deltapipe backup", w.dir)
	}
	r := remoteAt(w.dir)
	m, err := r.readManifest()
	if errors.Is(err, ErrNoDatabase) && w.options.Create {
		m, err = w.createInBucket(r)
	}
	switch {
	case err != nil:
		return err
	case m.Objects == nil:
		return fmt.Errorf("%s is a directory that another tool has copied, and can only be read; copy it to a new prefix with deltapipe backup, and write to that", w.dir)
	case m.Objects.Unfinished && !w.isBackup:
		return unfinishedBackup(w.dir)
	case m.etag == "":
		return ignoresConditions(w.dir)
	}
	if err := r.checkServer(); err != nil {
		return err
	}
	w.began, w.stage = time.Now(), newStage(r, m)
	w.disk = w.stage
	w.adopt(m)
	return nil
}

// createInBucket writes an empty manifest before any object, so that objects without one always mean that it was lost.
func (w *Writer) createInBucket(r *remote) (*manifest, error) {
	listed, err := r.listAll()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(listed, isOurs) {
		m := newManifest(w.options.Format)
		m.Objects, m.etag = &inventory{}, bucket.Absent
		s := newStage(r, m)
		m.Objects = s.nextInventory(nil)
		m.Objects.Unfinished = w.isBackup
		if err := r.checkCondition(bucket.Absent); err != nil {
			return nil, err
		}
		if err := r.checkServer(); err != nil {
			return nil, err
		}
		if err := s.replace(m); err != nil && !errors.Is(err, ErrLost) {
			return nil, err
		}
	}
	m, err := r.readManifest()
	if errors.Is(err, ErrNoDatabase) {
		return nil, fmt.Errorf("%s holds a database's objects but no %s; restore that from the bucket's versions, or delete the objects to start anew", w.dir, manifestFile)
	}
	return m, err
}
