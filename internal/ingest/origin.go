package ingest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// An Origin is where one snapshot or log of events comes from.
type Origin struct {
	Name string
	open func() (io.ReadCloser, error)
	// pipe is set for input that can be read only once, and may keep us waiting.
	pipe bool

	path     string // of a named file
	modified *stream.Time
	commit   *commit
	// secondTime is set if the order of the files shows that its local time is the second of two.
	secondTime bool
}

// Stdin returns the origin for standard input.
func Stdin(in io.Reader) Origin {
	o := Origin{Name: "stdin", pipe: true, open: func() (io.ReadCloser, error) { return io.NopCloser(in), nil }}
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			o.modified = new(stream.TimeOf(info.ModTime()))
		}
	}
	return o
}

// Files returns the origins for arguments: files, directories of them, and - for stdin.
func Files(args []string, stdin io.Reader) (origins []Origin, err error) {
	for _, arg := range args {
		if arg == "-" {
			origins = append(origins, Stdin(stdin))
			continue
		}
		info, err := os.Stat(arg)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", arg, errors.Unwrap(err))
		}
		if !info.IsDir() {
			origins = append(origins, file(arg, info))
			continue
		}
		inside, err := filesIn(arg)
		if err != nil {
			return nil, err
		}
		if len(inside) == 0 {
			return nil, fmt.Errorf("the directory %s holds no files", arg)
		}
		origins = append(origins, inside...)
	}
	return origins, nil
}

func file(path string, info fs.FileInfo) Origin {
	o := Origin{Name: path, path: path, pipe: !info.Mode().IsRegular(), open: func() (io.ReadCloser, error) { return os.Open(path) }}
	if !o.pipe {
		o.modified = new(stream.TimeOf(info.ModTime()))
	}
	return o
}

// filesIn lists a directory at any depth, in the order of names. It leaves out what is hidden.
func filesIn(dir string) (origins []Origin, err error) {
	root := dir + string(filepath.Separator) // follows a link to the directory
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "deltapipe.db"):
			return filepath.SkipDir
		case strings.HasPrefix(entry.Name(), "."):
			return nil
		}
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			origins = append(origins, file(path, info))
		}
		return err
	})
	return origins, err
}
