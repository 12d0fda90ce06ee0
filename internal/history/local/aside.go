package local

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/access"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

const asideDir = "damaged.d"

// An Aside is a directory of copies of the files that one repair or cleanup changes.
type Aside struct {
	dir    vfs.Dir
	name   string
	copies map[string]bool
}

// NewAside makes no directory until there is a file to keep.
func NewAside(dir vfs.Dir) *Aside {
	return &Aside{dir, path.Join(asideDir, time.Now().UTC().Format("20060102T150405.000000Z")), map[string]bool{}}
}

// Has reports whether a file is kept.
func (a *Aside) Has(name string) bool { return a.copies[name] }

// Keep makes a durable copy of a file, once, and returns the copy's path. That is empty if there is no such file.
func (a *Aside) Keep(name string) (string, error) {
	copied := path.Join(a.name, name)
	if a.Has(name) {
		return a.dir.Path(copied), nil
	}
	source, err := a.dir.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }() // it was only read
	if err := vfs.MkdirLike(a.dir, path.Dir(copied), a.dir.Path(path.Dir(name))); err != nil {
		return "", err
	}
	if err := vfs.Copy(a.dir, copied, source); err != nil {
		_ = a.dir.Remove(copied) // half a copy would only fill the disk further
		return "", err
	}
	for parent := copied; parent != "."; {
		parent = path.Dir(parent)
		if err := a.dir.Sync(parent); err != nil {
			return "", err
		}
	}
	a.copies[name] = true
	return a.dir.Path(copied), nil
}

// AsideFiles returns the names of all the files that were ever set aside. Only a directory has any.
func AsideFiles(files vfs.Source) (names []string, err error) {
	dir, ok := files.(vfs.Dir)
	if !ok || !dir.Has(asideDir) {
		return nil, nil
	}
	err = fs.WalkDir(os.DirFS(dir.Root), asideDir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// EraseAside deletes some of the AsideFiles for good.
func EraseAside(files vfs.FS, names []string) error {
	dir, _ := files.(vfs.Dir) // otherwise there are no names
	return removeAll(dir, names, true)
}

// SetAllAside leaves an unfinished backup in the database's place, and returns where the database is now. Erase still
// finds its records there. The manifest goes last, so that the directory is never taken for an empty database.
func (b *Backend) SetAllAside() (string, error) {
	if err := b.Lock(); err != nil {
		return "", err
	}
	defer b.End()
	dir, aside := b.Dir, NewAside(b.Dir).name
	names, err := dir.List(".")
	if err = cmp.Or(err, dir.Mkdir(aside)); err != nil {
		return "", err
	}
	for _, name := range names {
		_, isReceipt := manifest.Receipts.Commit(name)
		if isReceipt || slices.Contains([]string{manifest.AncestryFile, MarkerFile, draftFile}, name) || len(OwnFiles(dir, name)) > 0 {
			if err := dir.Rename(name, path.Join(aside, name)); err != nil {
				return "", err
			}
		}
	}
	if err := errors.Join(dir.Sync(aside), dir.Sync(asideDir), b.markUnfinished()); err != nil {
		return "", err
	}
	if !dir.Has(vfs.ManifestFile) {
		return dir.Path(aside), nil
	}
	// Until there is a manifest again, new files take after the lock.
	if err := access.Narrow(dir.Path(vfs.LockFile), dir.Path(vfs.ManifestFile)); err != nil {
		return "", err
	}
	return dir.Path(aside), dir.Rename(vfs.ManifestFile, path.Join(aside, vfs.ManifestFile))
}
