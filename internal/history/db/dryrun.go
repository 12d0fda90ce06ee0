package db

import (
	"errors"

	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// A DryRun is a backend that takes no lock and leaves the database as it is. Its commits go to an overlay,
// so a writer runs the same code, and meets the same refusals, as it would in earnest.
type DryRun struct {
	// Before is the database as it is. It has no class if there is none yet.
	Before *View

	absent    error // why there is none
	mayCreate bool
	files     *vfs.Overlay
	committed []byte // the manifest
}

// NewDryRun starts from the last commit.
func NewDryRun(place string) (d *DryRun, err error) {
	d = &DryRun{}
	if d.Before, err = Read(place); errors.Is(err, ErrNoDatabase) {
		d.Before, d.absent = &View{Place: place, Manifest: manifest.New(), Files: vfs.Dir{Root: place}}, err
	} else if err != nil {
		return nil, err
	}
	d.files = vfs.NewOverlay(d.Before.Files)
	return d, d.Commit(d.Before.Manifest)
}

// After returns the database as it would be.
func (d *DryRun) After() (*View, error) {
	m, err := manifest.Decode(d.committed, d.Before.Place)
	return &View{Place: d.Before.Place, Manifest: m, Files: d.files}, err
}

// For is the Substitute in a writer's options.
func (d *DryRun) For(options Options) txn.Backend {
	d.mayCreate = options.Create
	return d
}

// Begin implements txn.Backend.
func (d *DryRun) Begin(txn.Purpose) (*manifest.Manifest, vfs.FS, error) {
	if d.absent != nil && !d.mayCreate {
		return nil, nil, d.absent
	}
	view, err := d.After()
	return view.Manifest, d.files, err
}

// Commit implements txn.Backend.
func (d *DryRun) Commit(m *manifest.Manifest) (err error) {
	d.committed, err = m.Encode()
	return err
}

// End has nothing to take back, since the next write to a file cuts off what was not committed.
func (*DryRun) End() {}

// Retry calls attempt once: it has no rival.
func (*DryRun) Retry(attempt func() error) error { return attempt() }

// Close drops all that was written.
func (d *DryRun) Close() error { return d.files.Close() }
