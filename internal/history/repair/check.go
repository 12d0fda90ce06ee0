package repair

import (
	"errors"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/local"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
)

// Check verifies every committed byte of a database, and returns the damage that it finds.
// It warns of data that is not surely damage.
func Check(place string, warn func(format string, args ...any)) (found []*segment.Damage, err error) {
	note := func(err error) error {
		if damage, ok := errors.AsType[*segment.Damage](err); ok {
			found = append(found, damage)
			return nil
		}
		return err
	}
	v, err := db.Read(place)
	if err != nil {
		err = note(err)
		return found, err
	}
	if v.Manifest.OneCopy != nil {
		found = append(found, v.Manifest.OneCopy)
	}
	if dir, onDisk := v.Files.(vfs.Dir); onDisk {
		if err := note(local.CheckUncommitted(dir, warn)); err != nil {
			return found, err
		}
	}
	for _, class := range v.Classes() {
		for number := v.Class(class).Oldest; number <= v.Class(class).Newest(); number++ {
			if err := note(verifySegment(v, class, number)); err != nil {
				return found, err
			}
		}
		if err := note(verifyNotes(v, class)); err != nil {
			return found, err
		}
	}
	return found, nil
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
