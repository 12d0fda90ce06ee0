package db

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/access"
)

// tidy leaves the directory with just what the manifest on disk, which is m, names.
// It deletes a torn commit, sets aside what may be more than that, and refuses what surely is.
func (w *Writer) tidy(m *manifest) error {
	view := newView(w.dir, m)
	s, err := view.survey()
	if err != nil {
		return err
	} else if s.proof != "" {
		return outOfDate(w.dir, s.proof)
	}
	if len(s.unknown) > 0 && !s.isTorn(view, w.receipts) {
		aside := w.newAside()
		for _, l := range s.unknown {
			if _, err := aside.keep(l.path); err != nil {
				return err
			}
		}
		w.options.Warn("%s held data that its manifest does not list, from an interrupted commit or from commits after that manifest; it is kept in %s", w.dir, aside.dir)
	}
	if err := w.cut(s.unknown); err != nil {
		return err
	}
	if err := w.remove(append(s.superseded, s.former...)); err != nil {
		return err
	}
	return w.unmark()
}

func (w *Writer) cut(leftovers []leftover) (err error) {
	for _, l := range leftovers {
		if l.from > 0 {
			err = w.disk.WriteAt(l.path, l.from, nil)
		} else {
			err = w.remove([]string{l.path})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// remove deletes files that the manifest on disk does not name, and a directory that is left empty.
func (w *Writer) remove(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	// A writer that died may have renamed the manifest and not yet synced that.
	if !w.durable {
		if err := w.disk.Sync(w.dir); err != nil {
			return err
		}
		w.durable = true
	}
	for _, path := range paths {
		if err := w.disk.Remove(path); err != nil {
			return err
		}
		if dir := filepath.Dir(path); isEmptyDir(dir) {
			_ = w.disk.Remove(dir) // it does no harm
		}
	}
	return nil
}

func isEmptyDir(path string) bool {
	if stat, err := os.Lstat(path); err != nil || !stat.IsDir() {
		return false
	}
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = dir.Close() }() // it was only read
	names, _ := dir.Readdirnames(1)
	return len(names) == 0
}

// sweep removes the files of a class that the commit just made has superseded.
func (w *Writer) sweep(class string) error {
	var s survey
	if err := s.addClass(w.view(), class, w.manifest.Classes[class]); err != nil {
		return err
	}
	return w.remove(s.superseded)
}

// mark says that whatever the manifest does not name from now on is this transaction's.
// The commit renames the marker to be the manifest, so the two change in one step.
func (w *Writer) mark() error {
	if w.receipts.last() != w.manifest.Commits {
		content, err := os.ReadFile(filepath.Join(w.dir, manifestFile))
		if err = errors.Join(err, w.disk.Sync(w.dir)); err != nil {
			return err
		}
		w.leaveReceipt(w.manifest.Commits, content)
	}
	return w.disk.WriteAt(filepath.Join(w.dir, markerFile), 0, nil)
}

func (w *Writer) unmark() error {
	for _, name := range []string{markerFile, unfinishedFile} {
		if path := filepath.Join(w.dir, name); !isMissing(path) {
			if err := w.disk.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// An aside is a directory of copies of the files that one repair or sweep changes.
type aside struct {
	writer *Writer
	dir    string
	copies map[string]string
}

func (w *Writer) newAside() *aside {
	return &aside{w, filepath.Join(w.dir, asideDir, time.Now().UTC().Format("20060102T150405.000000Z")), map[string]string{}}
}

// keep makes a durable copy of a file, once, and returns its path. That is empty if there is no such file.
func (a *aside) keep(path string) (string, error) {
	if copied, ok := a.copies[path]; ok {
		return copied, nil
	}
	source, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }() // it was only read
	w := a.writer
	relative, err := filepath.Rel(w.dir, path)
	if err != nil {
		return "", err
	}
	copied := filepath.Join(a.dir, relative)
	if err := w.disk.Mkdir(filepath.Dir(copied)); err != nil {
		return "", err
	}
	if err := access.Narrow(filepath.Dir(copied), filepath.Dir(path)); err != nil {
		return "", err
	}
	if err := w.copyFile(source, copied); err != nil {
		_ = w.disk.Remove(copied) // half a copy would only fill the disk further
		return "", err
	}
	for dir := copied; dir != filepath.Clean(w.dir); {
		dir = filepath.Dir(dir)
		if err := w.disk.Sync(dir); err != nil {
			return "", err
		}
	}
	a.copies[path] = copied
	return copied, nil
}
