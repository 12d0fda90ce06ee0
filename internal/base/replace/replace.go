// Package replace writes an output file whole or not at all.
package replace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// File puts what write produces at path. The old file stays as it is unless
// write succeeds. The file keeps its mode, and symbolic links to it.
func File(path string, write func(io.Writer) error) error {
	target, err := filepath.EvalSymlinks(path)
	if _, linkErr := os.Lstat(path); errors.Is(linkErr, fs.ErrNotExist) {
		target = path
	} else if stat, statErr := os.Stat(target); err != nil || statErr != nil || !stat.Mode().IsRegular() {
		return inPlace(path, write) // a pipe, a device or a link to nothing has no old content to lose
	}
	err = byRenaming(target, write)
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot write %s: %w; it is replaced whole, which needs write permission on its directory", path, fs.ErrPermission)
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func inPlace(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func byRenaming(path string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}
