package db

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Backup copies the database as of one commit into a new directory. Writers
// wait only while the manifest and the notes are read.
func (w *Writer) Backup(target string) error {
	if entries, _ := os.ReadDir(target); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new directory", target)
	}
	if err := w.Begin(); err != nil {
		return err
	}
	view, notes := w.view(), map[string][]byte{}
	var err error
	for name, info := range view.manifest.Classes {
		if err == nil {
			notes[name], err = readNotes(w.dir, info)
		}
	}
	if w.release(); err != nil {
		return err
	}
	if err := w.disk.Mkdir(target); err != nil {
		return err
	}
	for _, name := range view.Classes() {
		if err := w.backUpClass(view, name, notes[name], target); err != nil {
			return explain(err)
		}
	}
	if err := errors.Join(w.disk.Sync(target), w.disk.Sync(filepath.Join(target, ".."))); err != nil {
		return err
	}
	return view.manifest.write(w.disk, target)
}

func (w *Writer) backUpClass(view *View, name string, notes []byte, target string) error {
	info := view.Class(name)
	dir := filepath.Join(target, info.Dir)
	if err := w.disk.Mkdir(dir); err != nil {
		return err
	}
	if info.Notes != nil {
		if err := writeSynced(w.disk, filepath.Join(dir, info.Notes.File), notes); err != nil {
			return err
		}
	}
	for number := info.Oldest; number <= info.newest(); number++ {
		source, err := view.open(name, number)
		if err != nil {
			return err
		}
		if number == info.Next {
			err = w.copyText(source, filepath.Join(dir, source.name(openSuffix)))
		} else {
			err = w.copySealed(source, filepath.Join(dir, source.name(sealedSuffix)))
		}
		if source.close(); err != nil {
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

func (w *Writer) copyFile(source *os.File, path string) error {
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
