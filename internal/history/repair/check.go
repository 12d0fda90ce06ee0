package repair

import (
	"errors"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/internal/model/classglob"
)

// A Part is a class, or if Class is empty the files that all classes share.
type Part struct {
	Class  string
	Damage []*segment.Damage
}

// note keeps an error that is damage, and returns any other.
func (p *Part) note(err error) error {
	if damage, ok := errors.AsType[*segment.Damage](err); ok {
		p.Damage = append(p.Damage, damage)
		return nil
	}
	return err
}

// Parts are those of a database that were verified.
type Parts []*Part

// Damage returns that of all the parts.
func (parts Parts) Damage() (found []*segment.Damage) {
	for _, part := range parts {
		found = append(found, part.Damage...)
	}
	return found
}

// Check verifies every committed byte of a database, and returns the damage that it finds.
// It warns of data that is not surely damage.
func Check(place string, warn func(format string, args ...any)) ([]*segment.Damage, error) {
	parts, err := Inspect(place, nil, warn)
	return parts.Damage(), err
}

// Inspect is Check for the shared files and the chosen classes, and tells their damage apart.
func Inspect(place string, chosen classglob.List, warn func(format string, args ...any)) (Parts, error) {
	shared := &Part{}
	parts := Parts{shared}
	v, err := db.Read(place)
	if err != nil {
		return parts, shared.note(err)
	}
	if err := chosen.Check(v.Classes()); err != nil {
		return parts, err
	}
	if v.Manifest.OneCopy != nil {
		shared.Damage = append(shared.Damage, v.Manifest.OneCopy)
	}
	if dir, onDisk := v.Files.(vfs.Dir); onDisk {
		if err := shared.note(local.CheckUncommitted(dir, warn)); err != nil {
			return parts, err
		}
	}
	for _, class := range chosen.Among(v.Classes()) {
		part := &Part{Class: class}
		parts = append(parts, part)
		for number := v.Class(class).Oldest; number <= v.Class(class).Newest(); number++ {
			if err := part.note(verifySegment(v, class, number)); err != nil {
				return parts, err
			}
		}
		if err := part.note(verifyNotes(v, class)); err != nil {
			return parts, err
		}
	}
	return parts, nil
}

func verifySegment(v *db.View, class string, number int) error {
	r, err := v.Segment(class, number)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.Verify()
}

// verifyNotes follows a writer that replaces the notes meanwhile.
func verifyNotes(v *db.View, class string) (err error) {
	for v != nil && v.Class(class) != nil {
		_, v, err = v.Notes(class)
	}
	return err
}
