package db

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// Backup copies the database as of one commit into a new directory, or into one
// that an unfinished backup left. It only reads the database, and takes no lock on it.
func (w *Writer) Backup(target string) error {
	if bucket.IsURL(target) {
		return cmp.Or(bucket.Check(target), errors.New("a backup goes into a directory"))
	}
	view, notes, err := readWithNotes(w.dir)
	if err != nil {
		return err
	}
	if err := checkTarget(target); err != nil {
		return err
	}
	if err := w.disk.Mkdir(target); err != nil {
		return explain(err)
	}
	held, err := lock(target, w.options.Wait)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = held.Close() }()         // nothing was written to it
	if err := checkTarget(target); err != nil { // another backup may have finished meanwhile
		return err
	}
	if err := w.backUp(view, notes, target); err != nil {
		return fmt.Errorf("%w; the backup in %s is not finished until you run this again", err, target)
	}
	return nil
}

// readWithNotes reads the notes at once, since the next commit may replace them.
func readWithNotes(dir string) (*View, map[string][]byte, error) {
	view, err := Read(dir)
	for err == nil {
		notes := map[string][]byte{}
		for name, info := range view.manifest.Classes {
			if err == nil {
				notes[name], err = view.readNotes(info)
			}
		}
		if err == nil {
			return view, notes, nil
		}
		if newer, _ := view.Newer(); newer != nil {
			view, err = newer, nil
		}
	}
	return nil, nil, err
}

func checkTarget(target string) error {
	if isMissing(filepath.Join(target, manifestFile)) && !isMissing(filepath.Join(target, unfinishedFile)) {
		return nil
	}
	entries, _ := os.ReadDir(target)
	for _, entry := range entries {
		if entry.Name() != lockFile {
			return fmt.Errorf("%s is not empty; name a new directory", target)
		}
	}
	return nil
}

func (w *Writer) backUp(view *View, notes map[string][]byte, target string) error {
	if err := errors.Join(writeSynced(w.disk, filepath.Join(target, unfinishedFile), nil), w.disk.Sync(target)); err != nil {
		return err
	}
	// The database may have moved on since an earlier attempt, so none of its files is trusted.
	earlier, err := newView(target, newManifest(NewestFormat)).survey()
	if err != nil {
		return err
	}
	for _, l := range earlier.unknown {
		if err := w.disk.Remove(l.path); err != nil {
			return err
		}
	}
	for _, name := range view.Classes() {
		if err := w.backUpClass(view, name, notes[name], target); err != nil {
			return err
		}
	}
	// The files that were copied may then not be those that the manifest describes.
	if newer, err := view.Newer(); errors.Is(err, errReplaced) || newer != nil && newer.Format() != view.Format() {
		return fmt.Errorf("%s was repaired or converted while it was being copied", w.dir)
	}
	if err := errors.Join(w.disk.Sync(target), w.disk.Sync(filepath.Join(target, ".."))); err != nil {
		return err
	}
	view.manifest.Objects = nil
	_, err = view.manifest.write(w.disk, target, unfinishedFile)
	return err
}

func (w *Writer) backUpClass(view *View, name string, notes []byte, target string) error {
	info := view.Class(name)
	dir := filepath.Join(target, info.Dir)
	if err := w.disk.Mkdir(dir); err != nil {
		return err
	}
	for number := info.Oldest; number <= info.newest(); number++ {
		source, err := view.open(name, number)
		if err != nil {
			return err
		}
		if number == info.Next {
			err = w.copyText(source, filepath.Join(dir, source.name(openSuffix)))
		} else {
			err = w.copySealed(source, filepath.Join(dir, filepath.Base(source.file.Name())))
		}
		if source.close(); err != nil {
			return err
		}
	}
	if info.Notes != nil {
		if err := writeSynced(w.disk, filepath.Join(dir, info.Notes.File), notes); err != nil {
			return err
		}
	}
	return w.disk.Sync(dir)
}

// copyText writes an open segment's committed text, even if it has been sealed since.
func (w *Writer) copyText(source *openedSegment, path string) error {
	var scratch buffer
	for _, b := range source.placedBlocks() {
		if b.offset >= source.Length {
			break
		}
		text, err := source.read(b, &scratch)
		if err != nil {
			return err
		}
		if err := w.disk.WriteAt(path, b.offset, text[:min(b.Text, source.Length-b.offset)]); err != nil {
			return err
		}
	}
	return w.disk.Sync(path)
}

func (w *Writer) copySealed(source *openedSegment, path string) error {
	if err := source.verify(); err != nil {
		return err
	}
	return w.copyFile(source.file, path)
}

func (w *Writer) copyFile(source io.ReaderAt, path string) error {
	chunk := make([]byte, 1<<20)
	for offset := int64(0); ; {
		n, readErr := source.ReadAt(chunk, offset)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if err := w.disk.WriteAt(path, offset, chunk[:n]); err != nil {
			return err
		}
		if offset += int64(n); readErr != nil {
			return w.disk.Sync(path)
		}
	}
}
