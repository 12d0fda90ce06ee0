package remote

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/migrate"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// errLost ends a transaction if another writer has committed since it began. Nothing of it is stored.
var errLost = errors.New("another writer committed first")

// A Backend is a database in a bucket, as one writer has it.
type Backend struct {
	place   string
	options txn.Options

	open    *transaction
	purpose txn.Purpose
}

// Open returns a Backend, without making a request.
func Open(place string, options txn.Options) *Backend {
	return &Backend{place: place, options: options}
}

// Begin starts from the manifest as it is now.
func (b *Backend) Begin(purpose txn.Purpose) (*manifest.Manifest, vfs.FS, error) {
	if err := bucket.Check(b.place); err != nil {
		return nil, nil, err
	}
	if !bucket.IsWritable(b.place) {
		return nil, nil, fmt.Errorf("%s can only be read; write to the database that it was published from, or to a copy made with deltapipe backup", b.place)
	}
	r := remoteAt(b.place)
	v, err := r.fetchManifest()
	if errors.Is(err, manifest.ErrNoDatabase) && b.options.Create {
		v, err = r.create(purpose == txn.Copy)
	}
	switch {
	case err != nil:
	case v.objects == nil:
		err = fmt.Errorf("%s is a directory that another tool has copied, and can only be read; copy it to a new prefix with deltapipe backup, and write to that", b.place)
	case v.objects.Unfinished && purpose != txn.Copy:
		err = fmt.Errorf("%s %w", b.place, manifest.ErrUnfinished)
	case v.etag == "":
		err = ignoresConditions(b.place)
	default:
		err = r.checkServer()
	}
	if err != nil {
		return nil, nil, err
	}
	b.open, b.purpose = newTransaction(r, v), purpose
	return v.Manifest, b.open, migrate.Complete(b.open, v.Manifest)
}

// create writes an empty manifest before any object, so that objects without one always mean that it was lost.
func (r *remote) create(unfinished bool) (v version, err error) {
	listed, err := r.listAll()
	if err != nil {
		return v, err
	}
	if !slices.ContainsFunc(listed, isOurs) {
		t := newTransaction(r, version{manifest.New(), &inventory{}, bucket.Absent})
		first := t.nextInventory(nil)
		first.Unfinished = unfinished
		if err := r.checkCondition(bucket.Absent); err != nil {
			return v, err
		}
		if err := r.checkServer(); err != nil {
			return v, err
		}
		if err := t.swapManifest(t.base.Manifest, first); err != nil && !errors.Is(err, errLost) {
			return v, err
		}
	}
	if v, err = r.fetchManifest(); errors.Is(err, manifest.ErrNoDatabase) {
		return v, fmt.Errorf("%s holds a database's objects but no %s; restore that from the bucket's versions, or delete the objects to start anew", r.place, vfs.ManifestFile)
	}
	return v, err
}

// Commit then deletes what has become of no use. A plain write deletes only a few objects, so that it makes few requests.
func (b *Backend) Commit(m *manifest.Manifest) error {
	t := b.open
	if err := t.uploads.Wait(); err != nil {
		return err
	}
	next, most := t.nextInventory(m.Files()), math.MaxInt
	if b.purpose == txn.Write {
		most = mostDeleted + 2*len(t.uploaded)
	}
	mayHaveErased := b.purpose == txn.Erase || b.purpose == txn.Copy && m.Revisions > t.base.Revisions
	garbage := next.expire(time.Now(), mayHaveErased, most)
	if err := t.swapManifest(m, next); err != nil {
		return err
	}
	if b.purpose == txn.Write {
		_ = t.deleteAll(append(garbage, t.someOrphans(next)...)) // the commit stands, and a later sweep finds them
	} else if err := t.sweepAll(next, garbage); err != nil {
		return &txn.Committed{Problem: "the objects that it replaced stay until a later write deletes them", Cause: err}
	}
	return nil
}

// End takes back what a transaction has uploaded. A later sweep finds whatever it cannot delete.
func (b *Backend) End() {
	if b.open != nil && b.open.uploads.Wait() == nil { // otherwise each request would likely wait in vain
		_ = b.open.deleteAll(b.open.uploaded)
	}
	b.open = nil
}

// Retry goes on for as long as a writer would wait for a lock.
func (b *Backend) Retry(attempt func() error) error {
	began := time.Now()
	err := attempt()
	// Writers that pause for different times, of about the length of a transaction, come to take turns.
	took, firstLoss := time.Since(began), time.Now()
	pauses := backoff.ExponentialBackOff{InitialInterval: min(took, longestPause), RandomizationFactor: 1, Multiplier: 2, MaxInterval: min(8*took, longestPause)}
	for errors.Is(err, errLost) {
		b.End()
		if time.Since(firstLoss) >= b.options.Wait {
			return fmt.Errorf("other writers kept committing to %s first, for %v; let them finish, or allow more time with --wait", b.place, b.options.Wait)
		}
		time.Sleep(pauses.NextBackOff())
		err = attempt()
	}
	return err
}

const longestPause = 2500 * time.Millisecond
