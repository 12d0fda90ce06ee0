// Package vfs is the files of a database, by names with slashes such as "station/notes-17.json".
// A Dir has them on this machine, and package remote has them in a bucket or on a web server.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/deltapipe/deltapipe/internal/base/access"
	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// The files by which a directory is known to be a database.
const (
	ManifestFile = "manifest.json"
	LockFile     = "writer.lock"
)

// A Source is all that a reader needs.
type Source interface {
	// Open fails with fs.ErrNotExist if the file is missing.
	Open(name string) (File, error)
	// List returns the names in a directory, in order. A missing one is empty.
	List(dir string) ([]string, error)
	// Size returns the room that a directory's files take.
	Size(dir string) (int64, error)
	// Path returns the name to show in messages.
	Path(name string) string
}

// A File is one that is open for reading.
type File interface {
	io.ReaderAt
	io.Closer
	// Name is the one to show in messages.
	Name() string
	Size() int64
}

// A Disk changes files.
type Disk interface {
	// WriteAt makes the file, which it creates if need be, end with data at the given offset.
	WriteAt(name string, offset int64, data []byte) error
	// Sync makes a file's content, or a directory's entries, durable.
	Sync(name string) error
	Rename(from, to string) error
	// Link gives a file a second name.
	Link(from, to string) error
	Remove(name string) error
	// Mkdir makes a directory and its parents, unless it exists.
	Mkdir(name string) error
}

// An FS is the files as one transaction reads and changes them.
type FS interface {
	Source
	Disk
}

// A MissingObject is the fs.ErrNotExist of a file in a bucket. It names the objects to restore.
type MissingObject string

func (m MissingObject) Error() string { return "it was kept in " + string(m) }

func (MissingObject) Unwrap() error { return fs.ErrNotExist }

// Join is filepath.Join, but keeps the two slashes of a URL.
func Join(place, name string) string {
	if bucket.IsURL(place) {
		return strings.TrimRight(place, "/") + "/" + name
	}
	return filepath.Join(place, name)
}

// IsFull reports whether a write failed for lack of room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// ReadFile returns all of a file.
func ReadFile(files Source, name string) ([]byte, error) {
	return ReadStart(files, name, math.MaxInt64)
}

// ReadStart returns the first bytes of a file, or all if it has no more than limit.
func ReadStart(files Source, name string, limit int64) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	data := make([]byte, min(file.Size(), limit))
	n, err := file.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil // a checksum tells whether it is whole
	}
	return data[:n], errors.Join(err, file.Close())
}

// WriteSynced is WriteAt and then Sync.
func WriteSynced(disk Disk, name string, offset int64, data []byte) error {
	if err := disk.WriteAt(name, offset, data); err != nil {
		return err
	}
	return disk.Sync(name)
}

// Copy writes a synced copy of a file, without checking it.
func Copy(to Disk, name string, from File) error {
	chunk := make([]byte, 1<<20)
	for offset := int64(0); ; offset += int64(len(chunk)) {
		n, err := from.ReadAt(chunk, offset)
		if errors.Is(err, io.EOF) {
			return WriteSynced(to, name, offset, chunk[:n])
		}
		if err == nil {
			err = to.WriteAt(name, offset, chunk)
		}
		if err != nil {
			return err
		}
	}
}

// MkdirLike makes a directory that is no more open than the one at another path.
func MkdirLike(files FS, dir, model string) error {
	if err := files.Mkdir(dir); err != nil {
		return err
	}
	return access.Narrow(files.Path(dir), model)
}
