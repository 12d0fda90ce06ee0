package db

import (
	"errors"
	"fmt"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/stream"
)

// A Damage is stored data that is missing or fails its checksum.
type Damage struct {
	File, Reason string
	// From and To bound the times affected. From is stream.MinTime for all, and stream.MaxTime for none.
	From, To stream.Time
}

// Describe says what is wrong, without the cure.
func (d *Damage) Describe() string {
	switch d.From {
	case stream.MinTime:
		return fmt.Sprintf("%s %s, which affects all times", d.File, d.Reason)
	case stream.MaxTime:
		return fmt.Sprintf("%s %s, which affects no history", d.File, d.Reason)
	}
	return fmt.Sprintf("%s %s, which affects %v to %v", d.File, d.Reason, d.From, d.To)
}

// Cure says what to do. Only a sealed file is the same in a backup: any other would bring back an earlier state.
func (d *Damage) Cure() string {
	switch {
	case bucket.IsWritable(d.File):
		return "use a backup, or make a repaired copy with deltapipe repair --into DIR"
	case bucket.IsURL(d.File):
		return "run deltapipe check on the original, and if that passes, publish all of it again and clear any cache"
	case isSealedName(d.File):
		return "move what is damaged elsewhere and copy it from a backup that has the same file, or run deltapipe repair"
	}
	return "run deltapipe repair, and do not copy single files from a backup"
}

func (d *Damage) Error() string { return d.Describe() + "; " + d.Cure() }

func isDamage(err error) bool {
	_, ok := errors.AsType[*Damage](err)
	return ok
}

func manifestDamage(dir, reason string) *Damage {
	return &Damage{within(dir, manifestFile), reason, stream.MinTime, stream.MaxTime}
}

func oneCopyDamaged(dir string) *Damage {
	return &Damage{within(dir, manifestFile), "fails its checksum in one of its two copies", stream.MaxTime, stream.MaxTime}
}
