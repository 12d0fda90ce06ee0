// Package atomicfile writes an output file whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/deltapipe/deltapipe/internal/base/access"
	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// File puts what write produces at path. The old file stays as it is unless
// write succeeds. The file keeps its owner and mode, and symbolic links to it.
func File(path string, write func(io.Writer) error) error {
	target, ok := renameTarget(path)
	if !ok {
		return explain(path, inPlace(path, write))
	}
	file, err := pending(target)
	if err != nil {
		return explain(path, err)
	}
	if old, statErr := os.Stat(target); statErr == nil {
		err = access.Like(file.File, old)
	}
	if err == nil {
		err = write(file)
	}
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return explain(path, errors.Join(err, file.Cleanup()))
}

// Check reports, before any long work is done, what would keep File from starting. It leaves nothing behind.
func Check(path string) error {
	if stat, err := os.Stat(path); err == nil && stat.IsDir() {
		return explain(path, syscall.EISDIR)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return explain(path, errors.Unwrap(err))
	}
	target, ok := renameTarget(path)
	if !ok {
		return nil // opening a pipe would wait for its reader, and closing it would end the reader's input
	}
	file, err := pending(target)
	if err == nil {
		err = file.Cleanup()
	}
	return explain(path, err)
}

// isDescriptor reports whether path names a file that is open already, perhaps as a log that the shell adds to.
func isDescriptor(path string) bool {
	dir := filepath.Dir(path)
	return path == "/dev/stdout" || path == "/dev/stderr" || dir == "/dev/fd" || dir == "/proc/self/fd"
}

// renameTarget follows links. It is not ok for a descriptor, nor for a pipe, a device or a link to nothing, which have no old content to lose.
func renameTarget(path string) (target string, ok bool) {
	if isDescriptor(path) {
		return "", false
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return path, true
	}
	target, err := filepath.EvalSymlinks(path)
	stat, statErr := os.Stat(target)
	return target, err == nil && statErr == nil && stat.Mode().IsRegular()
}

func pending(target string) (*renameio.PendingFile, error) {
	file, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	var failed *fs.PathError
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; it is replaced whole, which needs write permission on its directory", fs.ErrPermission)
	case errors.Is(err, fs.ErrNotExist) && bucket.IsURL(target):
		return nil, errors.New("it is a URL; write a file on this machine, and then upload it")
	case errors.As(err, &failed):
		return nil, fmt.Errorf("%s: %w", filepath.Dir(target), failed.Err) // the temporary name means nothing to the user
	}
	return file, err
}

func explain(path string, err error) error {
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func inPlace(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
