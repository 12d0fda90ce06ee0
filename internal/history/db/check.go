package db

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
)

func (s *openedSegment) verify() error {
	var scratch buffer
	for _, b := range s.placedBlocks() {
		if err := s.fetch(b, &scratch); err != nil {
			return err
		}
	}
	return nil
}

// verify checks every byte of one segment.
func (v *View) verify(class string, number int) (*segment, error) {
	opened, err := v.open(class, number)
	if err != nil {
		return nil, err
	}
	defer opened.close()
	return &opened.segment, opened.verify()
}

// Check verifies every committed byte of a database, and returns the damage that it finds.
// It warns of data that is not surely damage.
func Check(dir string, warn func(format string, args ...any)) (found []*Damage, err error) {
	note := func(err error) error {
		if damage, ok := errors.AsType[*Damage](err); ok {
			found = append(found, damage)
			return nil
		}
		return err
	}
	v, err := Read(dir)
	if err != nil {
		err = note(err)
		return found, err
	}
	if v.manifest.oneCopyDamaged {
		found = append(found, oneCopyDamaged(dir))
	}
	if _, onDisk := v.source.(directory); onDisk {
		if err := checkUnlisted(dir, warn); note(err) != nil {
			return found, err
		}
	}
	for _, class := range v.Classes() {
		info := v.Class(class)
		for number := info.Oldest; number <= info.newest(); number++ {
			if _, err := v.verify(class, number); note(err) != nil {
				return found, err
			}
		}
		if err := v.verifyNotes(class); note(err) != nil {
			return found, err
		}
	}
	return found, nil
}

// verifyNotes follows a writer that replaces the notes meanwhile.
func (v *View) verifyNotes(class string) error {
	_, err := v.readNotes(v.Class(class))
	if err == nil {
		return nil
	}
	if newer, newerErr := v.Newer(); errors.Is(newerErr, bucket.ErrUnanswered) {
		return newerErr
	} else if newer != nil && newer.Class(class) != nil {
		return newer.verifyNotes(class)
	}
	return err
}

// checkUnlisted looks at what the manifest does not list. If a writer is at work, it has done so itself.
func checkUnlisted(dir string, warn func(format string, args ...any)) error {
	look := func() (s *survey, suspect bool, err error) {
		m, known, err := readCurrent(dir)
		if err != nil {
			return nil, false, err
		}
		view := newView(dir, m)
		s, err = view.survey()
		return s, err == nil && (s.proof != "" || len(s.unknown) > 0 && !s.isTorn(view, known)), err
	}
	// The first look takes no lock, so that checking a sound database holds up no writer.
	if _, suspect, err := look(); !suspect && err == nil {
		return nil
	}
	if file, err := os.Open(filepath.Join(dir, lockFile)); err == nil {
		defer func() { _ = file.Close() }() // it was only locked
		if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			return nil
		}
	}
	s, suspect, err := look()
	if !suspect {
		return err
	} else if s.proof != "" {
		return outOfDate(dir, s.proof)
	}
	warn("%s holds data that the manifest does not list. If an older manifest was put back, run deltapipe repair to recover it; "+
		"otherwise it is an interrupted commit, which the next write sets aside", s.unknown[0].path)
	return nil
}
