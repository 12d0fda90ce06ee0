package db

import (
	"os"
	"path/filepath"
	"strings"
)

// A fileSet is the files of a class that one commit names.
type fileSet struct {
	oldest, next int
	open, notes  string
}

func (info *ClassInfo) files() fileSet {
	set := fileSet{oldest: info.Oldest, next: info.Next}
	if info.Open != nil {
		set.open = info.Open.name(openSuffix)
	}
	if info.Notes != nil {
		set.notes = info.Notes.File
	}
	return set
}

// isLeftover is false for any file that a writer would not have made.
func (set fileSet) isLeftover(name string) bool {
	if file, ok := parseSegmentName(name); ok && file.sealed {
		return file.number < set.oldest || file.number >= set.next
	} else if ok {
		return name != set.open
	}
	if _, ok := parseSegmentName(strings.TrimSuffix(name, tempSuffix)); ok {
		return true
	}
	return strings.HasPrefix(name, notesPrefix) && strings.HasSuffix(name, ".json") && name != set.notes
}

// sweep removes a class's files that the manifest on disk, which holds info, does not name.
func (w *Writer) sweep(info *ClassInfo) error {
	return w.sweepFiles(filepath.Join(w.dir, info.Dir), info.files())
}

func (w *Writer) sweepFiles(dir string, named fileSet) error {
	entries, err := os.ReadDir(dir)
	synced := false
	for _, entry := range entries {
		if !named.isLeftover(entry.Name()) {
			continue
		}
		// A writer that died may have renamed the manifest and not yet synced that.
		if !synced {
			if err := w.disk.Sync(w.dir); err != nil {
				return err
			}
			synced = true
		}
		if err := w.disk.Remove(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return err
}
