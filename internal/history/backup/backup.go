// Package backup copies one commit of a database to a directory or a bucket, in one transaction there.
// It only reads its source, and takes no lock on it.
package backup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/access"
	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/classlog"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/manifest"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/txn"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// A backup copies one commit of a database.
type backup struct {
	from  *db.View
	notes map[string][]byte // by class
	steps []byte            // those in its ancestry file

	place   string
	options db.Options
	files   vfs.FS
	target  *target
}

// Run copies a database. If the target holds an earlier state of it, only what is new is copied.
func Run(source, target string, options db.Options) error {
	b, err := newBackup(source, target, options)
	if err != nil {
		return err
	}
	return b.run()
}

// ErrOccupied is wrapped by the error of a Restore that would have to replace a database.
var ErrOccupied = errors.New("holds a database already")

// Restore makes a database a copy of a backup. With replace, a database that
// is in the directory is first set aside, whole, and options.Warn is told where.
func Restore(source, target string, replace bool, options db.Options) error {
	b, err := newBackup(source, target, options)
	if err != nil {
		return err
	}
	isOccupied, err := holdsDatabase(target)
	switch {
	case err != nil:
		return err
	case !isOccupied:
		return b.run()
	case !replace:
		return fmt.Errorf("%s %w", target, ErrOccupied)
	}
	// The database must not make way for a copy that then fails.
	if err := verify(source, options); err != nil {
		return err
	}
	aside, err := local.Open(target, options).SetAllAside()
	if err != nil {
		return txn.Explain(err)
	}
	options.Warnf("the database that was there is kept in %s", aside)
	return b.run()
}

// PlanRestore verifies the backup that Restore would copy, and tells whether a database would have to make way.
func PlanRestore(source, target string, options db.Options) (from *db.View, isOccupied bool, err error) {
	b, err := newBackup(source, target, options)
	if err != nil {
		return nil, false, err
	}
	if isOccupied, err = holdsDatabase(target); err != nil {
		return nil, false, err
	}
	return b.from, isOccupied, verify(source, options)
}

// holdsDatabase fails for one that cannot be set aside.
func holdsDatabase(target string) (bool, error) {
	_, err := db.Read(target)
	switch {
	case errors.Is(err, db.ErrNoDatabase), errors.Is(err, manifest.ErrUnfinished):
		return false, nil
	case bucket.IsURL(target):
		return true, cmp.Or(err, fmt.Errorf("%s holds a database already; restore to a new prefix", target))
	case segment.IsDamage(err):
		return true, nil
	}
	return true, err
}

func verify(source string, options db.Options) error {
	damage, err := repair.Check(source, options.Warnf)
	if err == nil && len(damage) > 0 {
		return damage[0]
	}
	return err
}

func newBackup(source, target string, options db.Options) (*backup, error) {
	if err := cmp.Or(bucket.Check(source), bucket.Check(target)); err != nil {
		return nil, err
	}
	if isSamePlace(source, target) {
		return nil, fmt.Errorf("%s is the database itself; name another place for the copy", target)
	}
	options.Create = true
	b := &backup{place: target, options: options}
	return b, b.read(source)
}

func isSamePlace(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// read takes the notes and the steps at once, since the next commit may replace them.
func (b *backup) read(place string) (err error) {
	if b.from, err = db.Read(place); err != nil {
		return err
	}
	b.notes = map[string][]byte{}
	for _, class := range b.from.Classes() {
		var newer *db.View
		if b.notes[class], newer, err = b.from.Notes(class); newer != nil {
			return b.read(place)
		} else if err != nil {
			return err
		}
	}
	b.steps, err = b.from.Manifest.Ancestry.ReadFiled(b.from.Files)
	return err
}

func (b *backup) run() error {
	if !bucket.IsURL(b.place) {
		if err := b.makeDir(); err != nil {
			return txn.Explain(err)
		}
	}
	backend := db.Backend(b.place, b.options)
	return backend.Retry(func() error {
		defer backend.End()
		old, files, err := backend.Begin(txn.Copy)
		if err != nil {
			return txn.Explain(err)
		}
		if old.Commits > b.from.Manifest.Commits { // another backup may have come between
			if err := b.read(b.from.Place); err != nil {
				return err
			}
		}
		b.files = files
		if b.target, err = compare(&db.View{Place: b.place, Manifest: old, Files: files}, b.from, b.steps); err != nil {
			return err
		}
		m, err := b.copy()
		if err == nil {
			err = backend.Commit(m)
		}
		if _, committed := errors.AsType[*txn.Committed](err); err != nil && !committed {
			return fmt.Errorf("%w; the copy in %s is not finished until you run this again", err, b.place)
		}
		return err
	})
}

func (b *backup) makeDir() error {
	dir := local.Open(b.place, b.options).Dir
	names, _ := dir.List(".") // Mkdir tells what is in the way
	if len(names) > 0 && !dir.Has(vfs.ManifestFile) && !dir.Has(local.UnfinishedFile) && !slices.Equal(names, []string{vfs.LockFile}) {
		return fmt.Errorf("%s is not empty; name a new directory", b.place)
	}
	if len(names) > 0 {
		return nil
	}
	return dir.MakeForCopy(b.from.Place)
}

// narrow closes the target to those who cannot read the source. The files to come take after its manifest or its lock.
func (b *backup) narrow() error {
	err := access.Narrow(b.place, b.from.Place)
	for _, name := range []string{vfs.LockFile, vfs.ManifestFile, local.UnfinishedFile} {
		err = errors.Join(err, access.Narrow(b.files.Path(name), b.from.Files.Path(vfs.ManifestFile)))
	}
	return err
}

// copy writes the files that the target lacks, and returns its new manifest.
func (b *backup) copy() (*manifest.Manifest, error) {
	if err := b.narrow(); err != nil {
		return nil, err
	}
	for _, class := range b.from.Classes() {
		if err := b.copyClass(b.from.Log(class)); err != nil {
			return nil, err
		}
	}
	// The files that were copied may then not be those that the manifest describes.
	if _, err := b.from.Newer(); errors.Is(err, db.ErrReplaced) {
		return nil, fmt.Errorf("%s was repaired while it was being copied", b.from.Place)
	} else if errors.Is(err, bucket.ErrUnanswered) {
		return nil, err
	}
	m := *b.from.Manifest
	m.Objects, m.Ancestry.Filed = nil, int64(len(b.steps))
	return &m, b.copySteps()
}

func (b *backup) copySteps() error {
	held, err := b.target.Manifest.Ancestry.ReadFiled(b.files)
	if !bytes.HasPrefix(b.steps, held) {
		held = nil
	}
	if err != nil || len(held) == len(b.steps) {
		return err
	}
	return vfs.WriteSynced(b.files, manifest.AncestryFile, int64(len(held)), b.steps[len(held):])
}

func (b *backup) copyClass(log classlog.Log) error {
	if err := cmp.Or(log.CheckListed(), vfs.MkdirLike(b.files, log.Dir, log.Files.Path(log.Dir))); err != nil {
		return err
	}
	for number := log.Oldest; number <= log.Newest(); number++ {
		if err := b.copySegment(log, number); err != nil {
			return err
		}
	}
	if log.Notes != nil && !b.target.hasNotes(log) {
		if err := vfs.WriteSynced(b.files, log.File(log.Notes.File), 0, b.notes[log.Name]); err != nil {
			return err
		}
	}
	return b.files.Sync(log.Dir)
}

func (b *backup) copySegment(log classlog.Log, number int) error {
	name, held := log.SegmentFile(number), b.target.held[segmentID{log.Name, number}]
	if held.sealed == name || held.sealed != "" && b.files.Link(held.sealed, name) == nil { // not every file system has links
		return nil
	}
	source, err := b.from.Segment(log.Name, number)
	if err != nil {
		return err
	}
	defer source.Close()
	if number == log.Next {
		return source.CopyText(b.files, name, held.length)
	}
	_, err = source.CopySealed(b.files, name)
	return err
}
