package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/deltapipe/deltapipe/internal/base/access"
	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// Every file and directory in a database is made here, and takes the owner, group and permissions of the
// manifest. So neither sudo nor another umask changes who can read the database, or who can write to it.

// modelFor returns the manifest of the database that a path is in, or its lock while there is no manifest yet.
// It is nil outside of a database.
func modelFor(path string) fs.FileInfo {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		lock, err := os.Stat(filepath.Join(dir, LockFile))
		if err != nil || isCommon(dir) {
			continue
		}
		if manifest, err := os.Stat(filepath.Join(dir, ManifestFile)); err == nil {
			return manifest
		}
		return lock
	}
	return nil
}

// isCommon reports whether a directory is like /tmp, where a lock may be anybody's.
func isCommon(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0
}

func openOrCreate(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, flag, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return create(path, flag, modelFor(path))
	}
	return file, err
}

// create leaves the permissions to the umask if there is no model.
func create(path string, flag int, model fs.FileInfo) (*os.File, error) {
	flag |= os.O_CREATE | os.O_EXCL
	if model == nil {
		return os.OpenFile(path, flag, 0o666)
	}
	file, err := os.OpenFile(path, flag, model.Mode().Perm())
	if err != nil {
		return nil, err
	}
	if err := access.Like(file, model); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// openLock makes the lock if need be. That of a new database belongs to the owner of the directory.
func (d Dir) openLock() (*os.File, error) {
	path := d.Path(LockFile)
	if !d.Has(LockFile) {
		manifest, _ := os.Stat(d.Path(ManifestFile)) // a new database has none
		file, err := create(path, os.O_RDWR, manifest)
		if err == nil {
			err = file.Close()
		}
		if err == nil && manifest == nil {
			err = access.HandOver(path, d.Root)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) { // another writer may be first
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// MakeForCopy makes the directory for a copy of a database, unless there is an empty one. Root gives it to the source's
// owner. A bucket has no owner, and only its keys open it, so a new directory for its copy is closed to others.
func (d Dir) MakeForCopy(source string) error {
	isNew := !d.Has(".")
	if err := d.Mkdir("."); err != nil {
		return err
	}
	if isNew && bucket.IsWritable(source) {
		return access.Close(d.Root)
	}
	return access.HandOver(d.Root, source)
}

func makeDirs(path string) error {
	path = filepath.Clean(path)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(path, 0o777) // which says what is in the way, if anything
	}
	model := modelFor(path)
	if model == nil {
		return os.MkdirAll(path, 0o777)
	}
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	return errors.Join(access.Like(dir, model), dir.Close())
}
