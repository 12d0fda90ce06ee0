package db

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

// An earlierBackup is the target of a backup, with what it already holds of the database.
type earlierBackup struct {
	view, source *View
	segments     map[segmentID]heldSegment
	// listed are the objects that a target in a bucket really has.
	listed map[string]bool
}

type segmentID struct {
	class  string
	number int
}

// A heldSegment is a file of the target that need not be copied again.
type heldSegment struct {
	sealed string // its path, if it is sealed
	length int64  // how much it has, if it is open
}

// fingerprint names a place without showing it, since a backup may be published.
func fingerprint(place string) string {
	if absolute, err := filepath.Abs(place); err == nil && !bucket.IsURL(place) {
		place = absolute
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.TrimRight(place, "/"))))
}

var errNotInSource = errors.New("holds history that the database lacks")

// compareBackup accepts a target whose history the source begins with. If the target is a backup of
// that source that nobody has written to, the source may also have been pruned or revised since.
func compareBackup(target, source *View) (e *earlierBackup, err error) {
	e = &earlierBackup{target, source, map[segmentID]heldSegment{}, map[string]bool{}}
	if s, inBucket := target.source.(*stage); inBucket {
		names, err := s.listAll()
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			e.listed[name] = true
		}
	}
	if target.manifest.Commits > source.manifest.Commits {
		err = errNotInSource
	}
	for _, class := range target.Classes() {
		if err == nil {
			err = e.compareClass(class)
		}
	}
	if errors.Is(err, errNotInSource) {
		return nil, fmt.Errorf("%s holds history that %s lacks, and a backup never overwrites that; name a new directory or prefix", target.dir, source.dir)
	}
	return e, err
}

func (e *earlierBackup) compareClass(class string) error {
	old, now := e.view.Class(class), e.source.Class(class)
	if now == nil || now.Clock < old.Clock {
		return errNotInSource
	}
	was, is := e.view.manifest, e.source.manifest
	// A repair may have lost what only the backup still has.
	follows := was.BackupOf == fingerprint(e.source.dir) && was.Repairs-was.Revisions == is.Repairs-is.Revisions
	revised := now.Dir != old.Dir
	switch {
	case !follows && (revised || now.Oldest > old.Oldest),
		revised && (is.Revisions <= was.Revisions || now.First > old.First),
		!revised && (now.First != old.First || now.newest() < old.newest()):
		return errNotInSource
	}
	for number := max(old.Oldest, now.Oldest); number <= min(old.newest(), now.newest()); number++ {
		err := e.compareSegment(class, number, follows)
		rewritten := revised && now.Revised.Segments[number] > old.Revised.Segments[number]
		if isDamage(err) && follows || rewritten && errors.Is(err, errNotInSource) {
			continue // it is copied anew
		} else if err != nil {
			return err
		}
	}
	return nil
}

// compareSegment notes a file that can stay. With trust, it fetches no sealed segment that both manifests list alike.
func (e *earlierBackup) compareSegment(class string, number int, trust bool) error {
	old, now, id := e.view.Class(class), e.source.Class(class), segmentID{class, number}
	if trust && areListedAlike(old, now, number) {
		name := old.Sealed[number-old.Oldest].file(number).name
		err := e.checkStillThere(class, number, name)
		if err == nil {
			e.segments[id] = heldSegment{sealed: within(e.view.classDir(class), name)}
		}
		return err
	}
	held, err := e.view.open(class, number)
	if err != nil {
		return err
	}
	defer held.close()
	source, err := e.source.open(class, number)
	if err != nil {
		return err
	}
	defer source.close()
	isOpen, staysOpen := number == old.Next, number == now.Next
	switch {
	case held.Revision != source.Revision || held.Length > source.Length, !isOpen && (staysOpen || held.Length != source.Length):
		return errNotInSource
	case !isOpen && filepath.Base(held.file.Name()) == filepath.Base(source.file.Name()) && slices.Equal(held.Blocks, source.Blocks):
		e.segments[id] = heldSegment{sealed: held.file.Name()}
		return nil
	}
	if err := checkBeginsWith(source, held); err != nil {
		return err
	}
	if staysOpen && old.Dir == now.Dir {
		e.segments[id] = heldSegment{length: held.Length}
	}
	return nil
}

func areListedAlike(old, now *ClassInfo, number int) bool {
	return number < min(old.Next, now.Next) && old.isListed() && now.isListed() &&
		old.Sealed[number-old.Oldest] == now.Sealed[number-now.Oldest] && old.Revised.Segments[number] == now.Revised.Segments[number]
}

// checkStillThere opens a sealed file of the target, unless a bucket's listing has shown it.
func (e *earlierBackup) checkStillThere(class string, number int, name string) error {
	if objects := e.view.manifest.Objects; objects != nil {
		if pieces := objects.Files[e.view.Class(class).Dir+"/"+name]; len(pieces) == 1 && e.listed[objectsDir+pieces[0].Object] {
			return nil
		}
	}
	held, err := e.view.open(class, number)
	if err == nil {
		held.close()
	}
	return err
}

func checkBeginsWith(whole, start *openedSegment) error {
	var sums [2][]byte
	for i, s := range []*openedSegment{whole, start} {
		hash := sha256.New()
		err := s.eachText(0, start.Length, func(_ int64, text []byte) error {
			hash.Write(text)
			return nil
		})
		if sums[i] = hash.Sum(nil); err != nil {
			return err
		}
	}
	if !bytes.Equal(sums[0], sums[1]) {
		return errNotInSource
	}
	return nil
}

func (e *earlierBackup) hasNotes(class string, now *ClassInfo) bool {
	old := e.view.Class(class)
	if old == nil || old.Dir != now.Dir || old.Notes == nil || *old.Notes != *now.Notes {
		return false
	}
	_, err := e.view.readNotes(old)
	return err == nil
}
