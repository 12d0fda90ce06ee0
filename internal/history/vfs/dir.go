package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A Dir is the FS of a database on this machine.
type Dir struct {
	Root string
	// Disk gets whole paths. It does all the writing, so that tests can make any step fail.
	Disk Disk
}

// Path returns the file's whole path.
func (d Dir) Path(name string) string { return filepath.Join(d.Root, name) }

// Open implements Source.
func (d Dir) Open(name string) (File, error) {
	file, err := os.Open(d.Path(name))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localFile{file, info.Size()}, nil
}

type localFile struct {
	*os.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

// List implements Source.
func (d Dir) List(dir string) (names []string, err error) {
	entries, err := os.ReadDir(d.Path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Size implements Source.
func (d Dir) Size(dir string) (size int64, err error) {
	entries, err := os.ReadDir(d.Path(dir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // a writer may have removed it since
			size += info.Size()
		}
	}
	return size, err
}

// Has is false only if there surely is nothing of that name.
func (d Dir) Has(name string) bool {
	_, err := os.Lstat(d.Path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// IsEmpty reports whether the name is that of an empty directory, and not of a link to one.
func (d Dir) IsEmpty(name string) bool {
	if info, err := os.Lstat(d.Path(name)); err != nil || !info.IsDir() {
		return false
	}
	dir, err := os.Open(d.Path(name))
	if err != nil {
		return false
	}
	defer func() { _ = dir.Close() }() // it was only read
	names, _ := dir.Readdirnames(1)
	return len(names) == 0
}

// WriteAt implements Disk.
func (d Dir) WriteAt(name string, offset int64, data []byte) error {
	return d.Disk.WriteAt(d.Path(name), offset, data)
}

// Sync implements Disk.
func (d Dir) Sync(name string) error { return d.Disk.Sync(d.Path(name)) }

// Rename implements Disk.
func (d Dir) Rename(from, to string) error { return d.Disk.Rename(d.Path(from), d.Path(to)) }

// Link implements Disk.
func (d Dir) Link(from, to string) error { return d.Disk.Link(d.Path(from), d.Path(to)) }

// Remove implements Disk.
func (d Dir) Remove(name string) error { return d.Disk.Remove(d.Path(name)) }

// Mkdir implements Disk.
func (d Dir) Mkdir(name string) error { return d.Disk.Mkdir(d.Path(name)) }

// RealDisk is the operating system's Disk, and takes whole paths.
type RealDisk struct{}

// WriteAt also cuts off what a torn write left.
func (RealDisk) WriteAt(path string, offset int64, data []byte) error {
	file, err := openOrCreate(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && info.Size() > offset {
		err = file.Truncate(offset)
	}
	if err == nil {
		_, err = file.WriteAt(data, offset)
	}
	return errors.Join(err, file.Close())
}

// Sync calls fsync.
func (RealDisk) Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Rename calls os.Rename.
func (RealDisk) Rename(from, to string) error { return os.Rename(from, to) }

// Link calls os.Link.
func (RealDisk) Link(from, to string) error { return os.Link(from, to) }

// Remove calls os.Remove.
func (RealDisk) Remove(path string) error { return os.Remove(path) }

// Mkdir implements Disk.
func (RealDisk) Mkdir(path string) error { return makeDirs(path) }
