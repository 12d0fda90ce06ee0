package db

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// RepairInto copies all that can be read of a database at a URL into a new directory, and repairs it there.
func (w *Writer) RepairInto(dir string, report func(format string, args ...any)) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 || bucket.IsURL(dir) {
		return errors.New("--into takes a new or empty directory")
	}
	view, err := Read(w.dir)
	if damage, ok := errors.AsType[*Damage](err); ok {
		return fmt.Errorf("%s, and only it names the other files; restore it from the bucket's versions, or use a backup", damage.Describe())
	} else if err != nil {
		return err
	}
	names, err := view.committedFiles()
	if err != nil {
		return err
	}
	copied := NewWriter(dir, w.options)
	for _, name := range names {
		if err := copied.rescue(view.source, name); err != nil {
			return w.explain(err)
		}
	}
	m := *view.manifest
	m.Objects = nil
	if err := copied.disk.Mkdir(dir); err != nil {
		return err
	}
	if _, err := m.write(copied.disk, dir, draftFile); err != nil {
		return w.explain(err)
	}
	return copied.Repair(report)
}

// rescue copies a file unchecked, up to the first of its objects that is missing.
func (w *Writer) rescue(source Source, name string) error {
	file, err := source.Open(name)
	if o, ok := source.(objects); ok {
		for pieces := o.inventory.Files[name]; errors.Is(err, fs.ErrNotExist) && len(pieces) > 1; {
			pieces = pieces[:len(pieces)-1]
			file, err = o.openPieces(o.store, name, pieces, nil)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	path := filepath.Join(w.dir, name)
	if err := w.disk.Mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	return errors.Join(w.copyFile(file, path), w.disk.Sync(filepath.Dir(path)), file.Close())
}
