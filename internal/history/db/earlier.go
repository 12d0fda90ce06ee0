package db

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// An earlierBackup is the target of a backup, with what it already holds of the database.
type earlierBackup struct {
	view, source *View
	segments     map[segmentID]heldSegment
	// listed are the objects that a target in a bucket really has.
	listed map[string]bool
	// descends is set if the source has been through the commit that the target is at.
	descends bool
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

var errNotInSource = errors.New("holds history that the database lacks")

// compareBackup accepts a target that the source descends from, and so follows it through prune and erase.
// Any other target must hold nothing that the source lacks.
func compareBackup(target, source *View, steps []byte) (e *earlierBackup, err error) {
	e = &earlierBackup{view: target, source: source, segments: map[segmentID]heldSegment{}, listed: map[string]bool{}}
	if s, inBucket := target.source.(*stage); inBucket {
		names, err := s.listAll()
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			e.listed[name] = true
		}
	}
	if e.descends, err = descends(source, target, steps); err != nil {
		return nil, err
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

// descends is false across a repair, which may have lost what only the target still has.
func descends(source, target *View, steps []byte) (bool, error) {
	is, was := source.manifest, target.manifest
	switch {
	case was.Repairs-was.Revisions != is.Repairs-is.Revisions:
		return false, nil
	case is.Ancestry.leadsFrom(was.Ancestry, steps):
		return true, nil
	case was.Ancestry.Steps > 0:
		return false, nil
	}
	return continues(source, target)
}

// continues shows descent from a target that has no ancestry, as the first release kept none.
// The source must still have the text with which each of the target's classes ends.
func continues(source, target *View) (bool, error) {
	e := &earlierBackup{view: target, source: source, segments: map[segmentID]heldSegment{}}
	for class, old := range target.manifest.Classes {
		now, last := source.Class(class), old.newest()
		if now == nil || last < now.Oldest || last > now.newest() {
			return false, nil
		}
		for number, commit := range old.Revised.Segments {
			if number >= now.Oldest && now.Revised.Segments[number] != commit {
				return false, nil
			}
		}
		if err := e.compareSegment(class, last); errors.Is(err, errNotInSource) || isDamage(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

func (e *earlierBackup) compareClass(class string) error {
	old, now := e.view.Class(class), e.source.Class(class)
	if !e.descends && !now.spans(old) {
		return errNotInSource
	}
	if now == nil {
		return nil
	}
	for number := max(old.Oldest, now.Oldest); number <= min(old.newest(), now.newest()); number++ {
		err := e.compareSegment(class, number)
		copiedAnew := e.descends && (isDamage(err) || errors.Is(err, errNotInSource))
		if err != nil && !copiedAnew {
			return err
		}
	}
	return nil
}

// spans reports whether a class, which may be nil, has a segment in the place of each of another's.
func (info *ClassInfo) spans(other *ClassInfo) bool {
	return info != nil && info.Dir == other.Dir && info.First == other.First && info.Clock >= other.Clock &&
		info.Oldest <= other.Oldest && info.newest() >= other.newest()
}

// compareSegment notes a file that can stay. Given descent, it fetches no sealed segment that both manifests list alike.
func (e *earlierBackup) compareSegment(class string, number int) error {
	old, now, id := e.view.Class(class), e.source.Class(class), segmentID{class, number}
	if e.descends && areListedAlike(old, now, number) {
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
