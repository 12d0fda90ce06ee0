package db

import (
	"errors"
	"path/filepath"

	"github.com/deltapipe/deltapipe/stream"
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
func Check(dir string) (found []*Damage, err error) {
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
		found = append(found, &Damage{filepath.Join(dir, manifestFile), "fails its checksum in one of its two copies", stream.MaxTime, stream.MaxTime})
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
	_, err := readNotes(v.dir, v.Class(class))
	if err == nil {
		return nil
	}
	if newer, _ := v.Newer(); newer != nil && newer.Class(class) != nil {
		return newer.verifyNotes(class)
	}
	return err
}
