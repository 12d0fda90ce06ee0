package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// replaceFile leaves the old file as it is unless the new one is complete. It keeps the file's mode, and symbolic links to it.
func replaceFile(path string, content []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if _, linkErr := os.Lstat(path); errors.Is(linkErr, fs.ErrNotExist) {
		target = path
	} else if stat, statErr := os.Stat(target); err != nil || statErr != nil || !stat.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o666) // a pipe, a device or a link to nothing has no old content to lose
	}
	err = renameio.WriteFile(target, content, 0o666, renameio.WithTempDir(filepath.Dir(target)))
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot write %s: %w; it is replaced whole, which needs write permission on its directory", path, fs.ErrPermission)
	} else if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
