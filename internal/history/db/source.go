package db

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// A Source is all that a reader needs of the place where a database is: files by name, and ranges of their bytes.
type Source interface {
	// Open takes a name with slashes, below the database. A missing file is fs.ErrNotExist.
	Open(name string) (File, error)
	// List returns the names in a class's directory. It is needed only where the manifest does not list the segments.
	List(dir string) ([]string, error)
}

// A File is one that is open for reading.
type File interface {
	io.ReaderAt
	io.Closer
	// Name is the one to show in messages.
	Name() string
	Size() int64
}

// A directory is the Source of a database on this machine.
type directory string

func (d directory) Open(name string) (File, error) {
	file, err := os.Open(filepath.Join(string(d), name))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localFile{file, info.Size()}, nil
}

func (d directory) List(dir string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(string(d), dir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

type localFile struct {
	*os.File
	size int64
}

func (f localFile) Size() int64 { return f.size }

// readFile returns the first bytes of a file, or all if it has no more than limit.
func readFile(source Source, name string, limit int64) ([]byte, error) {
	file, err := source.Open(name)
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
