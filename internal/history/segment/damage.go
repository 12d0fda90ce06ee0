package segment

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// A Damage is stored data that is missing or fails its checksum.
type Damage struct {
	File, Reason string
	// From and To bound the times affected. From is stream.MinTime for all, and stream.MaxTime for none.
	From, To stream.Time
	// Missing tells that there is no such file, and Foreign that there is a whole one that does not belong there.
	Missing, Foreign bool
}

// IsDamage reports whether an error is a Damage, and so will not pass by itself.
func IsDamage(err error) bool {
	_, ok := errors.AsType[*Damage](err)
	return ok
}

// Describe says what is wrong, without the hint.
func (d *Damage) Describe(zone *time.Location) string {
	switch d.From {
	case stream.MinTime:
		return fmt.Sprintf("%s %s, which affects all times", d.File, d.Reason)
	case stream.MaxTime:
		return fmt.Sprintf("%s %s, which affects no history", d.File, d.Reason)
	}
	return fmt.Sprintf("%s %s, which affects %s to %s", d.File, d.Reason, clock.Format(d.From, zone), clock.Format(d.To, zone))
}

// Hint says what to do. Only a sealed file is the same in a backup: any other would bring back an earlier state.
func (d *Damage) Hint() string {
	switch {
	case bucket.IsWritable(d.File):
		return "use a backup, or make a repaired copy with deltapipe repair --into DIR"
	case bucket.IsURL(d.File):
		return "run deltapipe check on the original, and if that passes, publish all of it again and clear any cache"
	case FormatOf(d.File) != Open:
		return "move what is damaged elsewhere and copy it from a backup that has the same file, or run deltapipe repair"
	}
	return "run deltapipe repair, and do not copy single files from a backup"
}

func (d *Damage) Error() string { return d.Describe(time.UTC) + "; " + d.Hint() }

// Salvage returns the text of a file without the manifest's help, as far as it can be read.
// It is whole if the file is sealed and has no damage. Any file that is not sealed is returned as it is.
func Salvage(files vfs.Source, name string) (text []byte, whole bool, err error) {
	if r, err := OpenSealed(files, name); err == nil {
		defer r.Close()
		err = r.EachText(0, math.MaxInt64, func(_ int64, lines []byte) error {
			text = append(text, lines...)
			return nil
		})
		if err == nil {
			return text, true, nil
		}
	}
	text, err = vfs.ReadFile(files, name)
	switch FormatOf(strings.TrimSuffix(name, DraftSuffix)) {
	case Rows:
		text = wholeFrames(text)
	case Columns:
		text = wholeBlocks(text)
	}
	return text, false, err
}

// wholeBlocks decodes a file without its index, up to the first block that fails its own checksums.
func wholeBlocks(data []byte) (text []byte) {
	for size := column.Size(data); size > 0; size = column.Size(data) {
		more, err := column.Text(text, bytes.NewReader(data[:size]))
		if err != nil {
			break
		}
		text, data = more, data[size:]
	}
	return text
}
