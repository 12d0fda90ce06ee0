package db

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/access"
	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// A backup copies one commit of a database.
type backup struct {
	from  *View
	notes map[string][]byte // by class
	steps []byte            // those in its ancestry file
	to    *Writer
	// earlier is what the target holds already.
	earlier *earlierBackup
}

// Backup copies the database as of one commit into a directory or a bucket. If that holds an earlier
// state of it, only what is new is copied. It only reads the database, and takes no lock on it.
func (w *Writer) Backup(target string) error {
	b, err := newBackup(w.dir, target, w.options)
	if err != nil {
		return err
	}
	return b.run()
}

func newBackup(source, target string, options Options) (*backup, error) {
	if err := cmp.Or(bucket.Check(source), bucket.Check(target)); err != nil {
		return nil, err
	}
	if isSamePlace(source, target) {
		return nil, fmt.Errorf("%s is the database itself; name another place for the copy", target)
	}
	b := &backup{}
	if err := b.read(source); err != nil {
		return nil, err
	}
	options.Create, options.Format = true, b.from.Format()
	b.to = NewWriter(target, options)
	b.to.isBackup = true
	return b, nil
}

func (b *backup) run() error {
	if b.to.Races() {
		return b.to.Retry(b.intoBucket)
	}
	if err := checkTarget(b.to.dir); err != nil {
		return err
	}
	return b.locked(b.intoDirectory)
}

func isSamePlace(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// read takes the notes at once, since the next commit may replace them.
func (b *backup) read(place string) (err error) {
	for b.from, err = Read(place); err == nil; {
		b.notes = map[string][]byte{}
		b.steps, err = b.from.filedSteps()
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
	b.earlier, err = compareBackup(target, b.from, b.steps)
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
	b.to.upkeep = thorough
	if b.from.manifest.Revisions > b.to.manifest.Revisions {
		b.to.upkeep = purge // something may have been erased
	}
	m, err := b.copy()
	if err != nil {
		return err
	}
	b.to.manifest = m
	return b.to.publishInBucket()
}

// locked makes the target's directory if need be, and holds its lock for a task.
func (b *backup) locked(task func() error) error {
	w := b.to
	if err := w.disk.Mkdir(w.dir); err != nil {
		return explain(err)
	}
	if entries, _ := os.ReadDir(w.dir); len(entries) == 0 { // a copy that root makes has the owner of its source
		if err := access.HandOver(w.dir, b.from.dir); err != nil {
			return err
		}
	}
	held, err := lock(w.dir, w.options.Wait)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = held.Close() }() // nothing was written to it
	return task()
}

func (b *backup) intoDirectory() (err error) {
	w, m := b.to, newManifest(NewestFormat)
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
	if err := b.narrow(); err != nil {
		return err
	}
	err = b.replace(m)
	if _, committed := errors.AsType[*Committed](err); err == nil || committed {
		return err
	}
	return fmt.Errorf("%w; the copy in %s is not finished until you run this again", err, w.dir)
}

// narrow closes the target to those who cannot read the source. The files to come take after its manifest or its lock.
func (b *backup) narrow() error {
	source := filepath.Join(b.from.dir, manifestFile)
	return errors.Join(
		access.Narrow(b.to.dir, b.from.dir),
		access.Narrow(filepath.Join(b.to.dir, lockFile), source),
		access.Narrow(filepath.Join(b.to.dir, manifestFile), source),
	)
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
	if err := w.markUnfinished(); err != nil {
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
	w.durable = true
	if len(w.receipts) > 0 {
		w.leaveReceipt(m.Commits, content)
	}
	return w.tidy(m)
}

func (w *Writer) markUnfinished() error {
	return errors.Join(writeSynced(w.disk, filepath.Join(w.dir, unfinishedFile), nil), w.disk.Sync(w.dir))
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
	m.Objects, m.Ancestry.Filed = nil, int64(len(b.steps))
	return &m, b.copySteps()
}

func (b *backup) copySteps() error {
	held, err := b.earlier.view.filedSteps()
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(b.steps, held) {
		held = nil
	}
	if len(held) == len(b.steps) {
		return nil
	}
	return b.to.fileSteps(int64(len(held)), b.steps[len(held):])
}

func (b *backup) copyClass(class string) error {
	w, info := b.to, b.from.Class(class)
	dir := filepath.Join(w.dir, info.Dir)
	if err := w.disk.Mkdir(dir); err != nil {
		return err
	}
	if err := access.Narrow(dir, b.from.classDir(class)); err != nil {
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
