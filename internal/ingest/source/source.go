// Package source names the places that snapshots and logs come from: files, pipes and the versions of a file in git.
package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/stream"
)

// A Source is one snapshot or one log of events.
type Source struct {
	Name string
	// Read passes the bytes to use. It calls that once for each part, if there are several, such as pages.
	Read func(use func(io.Reader) error) error
	// Pipe is set for input that can be read only once, and may keep us waiting.
	Pipe bool

	// Unchanged is set in place of Read, if the source is known to hold what it did at the last poll.
	Unchanged bool

	Path     string       // of a named file
	Modified *stream.Time // of a regular file
	Commit   *Commit
	// SecondTime is set if the order of the files shows that its local time is the second of two.
	SecondTime bool

	// Total is the number of records that it is said to hold, or 0.
	Total int
	// Stored, if set, notes how far the feed has come, in the transaction that stores the snapshot.
	Stored func(*ledger.Feed)
}

// A Part is what Read passes for one file of a folder.
type Part struct {
	*bytes.Reader
	// Name is its path within the folder, and Version is the same only for the same bytes.
	Name, Version string
}

// MayBeCut reports whether the bytes could stop early without any sign of it.
func (s Source) MayBeCut() bool { return s.Pipe && s.Modified == nil }

type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

// Fatal marks an error that is not the input's fault, so that skipping the input is no cure. It keeps nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatal{err}
}

// IsFatal reports whether Fatal has marked err.
func IsFatal(err error) bool { return errors.As(err, new(fatal)) }

// Stdin returns the source for standard input.
func Stdin(in io.Reader) Source {
	s := Source{Name: "stdin", Pipe: true, Read: func(use func(io.Reader) error) error { return use(in) }}
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			s.Modified = new(stream.TimeOf(info.ModTime()))
		}
	}
	return s
}

// Files returns the sources for arguments: files, directories of them, and - for stdin.
func Files(args []string, stdin io.Reader) (sources []Source, err error) {
	for _, arg := range args {
		if arg == "-" {
			sources = append(sources, Stdin(stdin))
			continue
		}
		info, err := os.Stat(arg)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", arg, errors.Unwrap(err))
		}
		if !info.IsDir() {
			sources = append(sources, file(arg, info))
			continue
		}
		inside, err := filesIn(arg)
		if err != nil {
			return nil, err
		}
		if len(inside) == 0 {
			return nil, fmt.Errorf("the directory %s holds no files", arg)
		}
		sources = append(sources, inside...)
	}
	return sources, nil
}

func file(path string, info fs.FileInfo) Source {
	s := Source{Name: path, Path: path, Pipe: !info.Mode().IsRegular(), Read: func(use func(io.Reader) error) error {
		in, err := os.Open(path)
		if err != nil {
			return err
		}
		return cmp.Or(use(in), in.Close())
	}}
	if !s.Pipe {
		s.Modified = new(stream.TimeOf(info.ModTime()))
	}
	return s
}

// filesIn lists a directory at any depth, in the order of names. It leaves out what is hidden.
func filesIn(dir string) (sources []Source, err error) {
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
			sources = append(sources, file(path, info))
		}
		return err
	})
	return sources, err
}
