// Package local is the txn.Backend of a database in a directory. Its invariants are:
//
//   - Only the holder of the lock writes. Readers take none.
//   - The manifest is replaced by rename, and only after all that it names is on disk.
//   - What the manifest does not list is deleted only if the marker and the
//     receipt prove it to be one torn commit. Anything else is set aside first.
//
// The marker exists from the start of a transaction, and becomes the manifest. The receipt is a copy of the manifest,
// named after its commit and written once that is durable. Putting back an older manifest leaves it in place, so its
// name proves that the manifest is out of date. It is never synced: without it, less can be proved, and more is set aside.
package local

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/migrate"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// No class's directory can have these names, since a class has no dot. Each becomes the manifest, by a rename.
const (
	MarkerFile     = vfs.ManifestFile + ".tmp"
	draftFile      = vfs.ManifestFile + ".new" // for commits that append nothing, and so need no marker
	UnfinishedFile = "backup.unfinished"       // is the marker of a backup
)

// Receipts are the numbers of the commits that have one, in order.
type Receipts []int64

// Last returns the highest, or 0.
func (r Receipts) Last() int64 {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1]
}

// Read returns the manifest. If a receipt shows it to be out of date, it comes with an error.
// The receipts are listed first, so that a live writer is never ahead of the manifest.
func Read(dir vfs.Dir) (m *manifest.Manifest, receipts Receipts, err error) {
	names, _ := dir.List(".") // reading the manifest tells what is wrong with dir
	for _, name := range names {
		if commit, ok := manifest.Receipts.Commit(name); ok {
			receipts = append(receipts, commit)
		}
	}
	slices.Sort(receipts)
	m, err = ReadCopy(dir, vfs.ManifestFile)
	switch {
	case err == nil && receipts.Last() > m.Commits:
		return m, receipts, outOfDate(dir, fmt.Sprintf("it ends at commit %d of %d", m.Commits, receipts.Last()))
	case !errors.Is(err, fs.ErrNotExist):
		return m, receipts, err
	case dir.Has(UnfinishedFile):
		return nil, receipts, fmt.Errorf("%s %w", dir.Root, manifest.ErrUnfinished)
	case !slices.ContainsFunc(names, func(name string) bool { return holdsSegments(dir, name) }):
		return nil, receipts, manifest.NoDatabase(dir.Root)
	case dir.Has(vfs.ManifestFile) && !slices.Contains(names, vfs.ManifestFile):
		return Read(dir) // its first writer was just then creating it
	}
	return nil, receipts, manifest.Damage(dir.Root, "is missing")
}

// ReadCopy reads the manifest in a file, such as a receipt.
func ReadCopy(dir vfs.Dir, name string) (*manifest.Manifest, error) {
	data, err := vfs.ReadFile(dir, name)
	if err != nil {
		return nil, err
	}
	m, err := manifest.Decode(data, dir.Root)
	if err == nil && m.Objects == nil {
		err = migrate.Complete(dir, m)
	}
	return m, err
}

func holdsSegments(dir vfs.Dir, name string) bool {
	files, _ := segment.List(dir, name) // what is no directory holds nothing
	return len(files) > 0
}

func outOfDate(dir vfs.Dir, proof string) error {
	return manifest.Damage(dir.Root, "is older than the database ("+proof+")")
}

// CheckUncommitted looks at what the manifest does not list, and warns of data that is not surely damage.
func CheckUncommitted(dir vfs.Dir, warn func(format string, args ...any)) error {
	look := func() (u *Uncommitted, suspect bool, err error) {
		m, receipts, err := Read(dir)
		if err == nil {
			u, err = FindUncommitted(dir, m, receipts)
		}
		return u, err == nil && (u.Proof != "" || len(u.Later) > 0 && !u.Torn), err
	}
	// The first look takes no lock, so that checking a sound database holds up no writer.
	if _, suspect, err := look(); !suspect && err == nil {
		return nil
	}
	return dir.UnlessLocked(func() error { // a writer has looked for itself
		u, suspect, err := look()
		if !suspect {
			return err
		} else if u.Proof != "" {
			return outOfDate(dir, u.Proof)
		}
		warn("%s holds data that the manifest does not list. If an older manifest was put back, run deltapipe repair to recover it; "+
			"otherwise it is an interrupted commit, which the next write sets aside", dir.Path(u.Later[0].Name))
		return nil
	})
}
