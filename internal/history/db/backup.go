package db

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// A backup copies one commit of a database.
type backup struct {
	from  *View
	notes map[string][]byte // by class
	to    *Writer
	// earlier is what the target holds already.
	earlier *earlierBackup
}

// Backup copies the database as of one commit into a directory or a bucket. If that holds an earlier
// state of it, only what is new is copied. It only reads the database, and takes no lock on it.
func (w *Writer) Backup(target string) error {
	if err := cmp.Or(bucket.Check(w.dir), bucket.Check(target)); err != nil {
		return err
	} else if isSamePlace(w.dir, target) {
		return fmt.Errorf("%s is the database itself; name another place for the copy", target)
	}
	b := &backup{}
	if err := b.read(w.dir); err != nil {
		return err
	}
	options := w.options
	options.Create, options.Format = true, b.from.Format()
	b.to = NewWriter(target, options)
	if b.to.isBackup = true; b.to.Races() {
		return b.to.Retry(b.intoBucket)
	}
	return b.intoDirectory()
}

func isSamePlace(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return fingerprint(a) == fingerprint(b) || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// read takes the notes at once, since the next commit may replace them.
func (b *backup) read(place string) (err error) {
	for b.from, err = Read(place); err == nil; {
		b.notes = map[string][]byte{}
		for name, info := range b.from.manifest.Classes {
			if err == nil {
				b.notes[name], err = b.from.readNotes(info)
			}
		}
		if err == nil {
			return nil
		}
		if newer, newerErr := b.from.Newer(); errors.Is(newerErr, bucket.ErrUnanswered) {
			return newerErr
		} else if newer != nil {
			b.from, err = newer, nil
		}
	}
	return err
}

// compare finds out what the target lacks, and refuses it if it holds anything that the copy would lose.
func (b *backup) compare(target *View) (err error) {
	if target.manifest.Commits > b.from.manifest.Commits { // another backup may have come between
		if err := b.read(b.from.dir); err != nil {
			return err
		}
	}
	b.earlier, err = compareBackup(target, b.from)
	return err
}

func (b *backup) intoBucket() error {
	if err := b.to.Begin(); err != nil {
		return err
	}
	defer b.to.Abort()
	if err := b.compare(b.to.view()); err != nil {
		return err
	}
	if b.to.upkeep = thorough; b.from.manifest.Revisions > b.to.manifest.Revisions {
		b.to.upkeep = purge // something may have been erased
	}
	m, err := b.copy()
	if err != nil {
		return err
	}
	b.to.manifest = m
	return b.to.publishInBucket()
}

func (b *backup) intoDirectory() error {
	w := b.to
	if err := checkTarget(w.dir); err != nil {
		return err
	}
	if err := w.disk.Mkdir(w.dir); err != nil {
		return explain(err)
	}
	held, err := lock(w.dir, w.options.Wait)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = held.Close() }() // nothing was written to it
	m := newManifest(NewestFormat)
	if !isMissing(filepath.Join(w.dir, manifestFile)) {
		if m, w.receipts, err = readCurrent(w.dir); err != nil {
			return err
		} else if m.Objects != nil {
			return notEmpty(w.dir)
		}
	}
	if err := b.compare(newView(w.dir, m)); err != nil {
		return err
	}
	if err := b.replace(m); err != nil {
		return fmt.Errorf("%w; the backup in %s is not finished until you run this again", err, w.dir)
	}
	return nil
}

func notEmpty(target string) error {
	return fmt.Errorf("%s is not empty; name a new directory", target)
}

func checkTarget(target string) error {
	if !isMissing(filepath.Join(target, manifestFile)) || !isMissing(filepath.Join(target, unfinishedFile)) {
		return nil
	}
	entries, _ := os.ReadDir(target)
	for _, entry := range entries {
		if entry.Name() != lockFile {
			return notEmpty(target)
		}
	}
	return nil
}

// replace takes a directory from its manifest, which may be an empty one that is not on disk, to that of the copy.
func (b *backup) replace(old *manifest) error {
	w := b.to
	if isMissing(filepath.Join(w.dir, unfinishedFile)) {
		if err := w.tidy(old); err != nil {
			return err
		}
	}
	if err := errors.Join(writeSynced(w.disk, filepath.Join(w.dir, unfinishedFile), nil), w.disk.Sync(w.dir)); err != nil {
		return err
	}
	// The database may have moved on since an earlier attempt, so nothing that it left is trusted.
	left, err := newView(w.dir, old).survey()
	if err != nil {
		return err
	}
	if err := w.cut(left.unknown); err != nil {
		return err
	}
	m, err := b.copy()
	if err != nil {
		return err
	}
	if err := errors.Join(w.disk.Sync(w.dir), w.disk.Sync(filepath.Join(w.dir, ".."))); err != nil {
		return err
	}
	content, err := m.write(w.disk, w.dir, unfinishedFile)
	if err != nil {
		return err
	}
	if w.durable = true; len(w.receipts) > 0 {
		w.leaveReceipt(m.Commits, content)
	}
	return w.tidy(m)
}

// copy writes the files that the target lacks, and returns its new manifest.
func (b *backup) copy() (*manifest, error) {
	for _, class := range b.from.Classes() {
		if err := b.copyClass(class); err != nil {
			return nil, err
		}
	}
	// The files that were copied may then not be those that the manifest describes.
	if newer, err := b.from.Newer(); errors.Is(err, errReplaced) || newer != nil && newer.Format() != b.from.Format() {
		return nil, fmt.Errorf("%s was repaired or converted while it was being copied", b.from.dir)
	} else if errors.Is(err, bucket.ErrUnanswered) {
		return nil, err
	}
	m := *b.from.manifest
	m.Objects, m.BackupOf = nil, fingerprint(b.from.dir)
	return &m, nil
}

func (b *backup) copyClass(class string) error {
	w, info := b.to, b.from.Class(class)
	dir := filepath.Join(w.dir, info.Dir)
	if err := w.disk.Mkdir(dir); err != nil {
		return err
	}
	for number := info.Oldest; number <= info.newest(); number++ {
		if err := b.copySegment(class, number, dir); err != nil {
			return err
		}
	}
	if info.Notes != nil && !b.earlier.hasNotes(class, info) {
		if err := writeSynced(w.disk, filepath.Join(dir, info.Notes.File), b.notes[class]); err != nil {
			return err
		}
	}
	return w.disk.Sync(dir)
}

func (b *backup) copySegment(class string, number int, dir string) error {
	w, held := b.to, b.earlier.segments[segmentID{class, number}]
	if held.sealed != "" {
		path := filepath.Join(dir, filepath.Base(held.sealed))
		if path == filepath.Clean(held.sealed) || w.disk.Link(held.sealed, path) == nil { // not every file system has links
			return nil
		}
	}
	source, err := b.from.open(class, number)
	if err != nil {
		return err
	}
	defer source.close()
	if number == b.from.Class(class).Next {
		return w.copyText(source, filepath.Join(dir, source.name(openSuffix)), held.length)
	}
	return w.copySealed(source, filepath.Join(dir, filepath.Base(source.file.Name())))
}
