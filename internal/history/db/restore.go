package db

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/access"
)

// ErrOccupied is wrapped by the error of a Restore that would have to replace a database.
var ErrOccupied = errors.New("holds a database already")

// Restore makes the writer's database a copy of a backup. With replace, a database
// that is in the directory is first set aside, whole, and aside says where.
func (w *Writer) Restore(backupPlace string, replace bool) (aside string, err error) {
	b, err := newBackup(backupPlace, w.dir, w.options)
	if err != nil {
		return "", err
	}
	_, err = readManifest(w.dir)
	switch {
	case errors.Is(err, ErrNoDatabase), errors.Is(err, errUnfinished):
		return "", b.run()
	case w.Races():
		return "", cmp.Or(err, fmt.Errorf("%s holds a database already; restore to a new prefix", w.dir))
	case err != nil && !isDamage(err):
		return "", err
	case !replace:
		return "", fmt.Errorf("%s %w", w.dir, ErrOccupied)
	}
	// The database must not make way for a copy that then fails.
	if damage, err := Check(backupPlace, w.options.Warn); err != nil {
		return "", err
	} else if len(damage) > 0 {
		return "", damage[0]
	}
	err = b.locked(func() error {
		if aside, err = b.to.setAllAside(); err != nil {
			return err
		}
		return b.intoDirectory()
	})
	return aside, err
}

// setAllAside moves the database under asideDir, where erase still finds its records.
// The manifest goes last, so that the directory is never taken for an empty database.
func (w *Writer) setAllAside() (dir string, err error) {
	entries, err := os.ReadDir(w.dir)
	if err != nil {
		return "", err
	}
	dir = w.newAside().dir
	if err := w.disk.Mkdir(dir); err != nil {
		return "", err
	}
	move := func(name string) error { return w.disk.Rename(filepath.Join(w.dir, name), filepath.Join(dir, name)) }
	for _, entry := range entries {
		if isStored(w.dir, entry.Name()) {
			if err := move(entry.Name()); err != nil {
				return "", err
			}
		}
	}
	if err := errors.Join(w.disk.Sync(dir), w.disk.Sync(filepath.Dir(dir)), w.markUnfinished()); err != nil {
		return "", err
	}
	if isMissing(filepath.Join(w.dir, manifestFile)) {
		return dir, nil
	}
	// Until there is a manifest again, new files take after the lock.
	if err := access.Narrow(filepath.Join(w.dir, lockFile), filepath.Join(w.dir, manifestFile)); err != nil {
		return "", err
	}
	return dir, move(manifestFile)
}

// isStored reports whether a name in a database's directory is one that commits have made, other than the manifest.
func isStored(dir, name string) bool {
	_, isReceipt := commitIn(name, receiptPrefix)
	return isReceipt || slices.Contains([]string{ancestryFile, markerFile, draftFile}, name) || len(ownFiles(filepath.Join(dir, name))) > 0
}
