package manifest

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/segment"
	"github.com/deltapipe/deltapipe/stream"
)

// A Class is what the manifest holds about one class.
type Class struct {
	ledger.Meta
	Dir     string `json:"dir"`
	Changed int64  `json:"changed"` // the number of the last commit that touched it

	// The sealed segments are those from Oldest up to Next. Open, if there is one, is number Next.
	Oldest int           `json:"oldest"`
	Next   int           `json:"next"`
	Open   *segment.Info `json:"open,omitempty"`
	Sealed []Listed      `json:"sealed,omitempty"`

	// Notes grow with the records, so they have a file of their own.
	Notes   *Notes  `json:"notes,omitempty"`
	Pruned  *Pruned `json:"pruned,omitempty"`
	Gaps    []Gap   `json:"gaps,omitempty"`
	Revised Revised `json:"revised,omitzero"`
}

// A Listed is a sealed segment's format, size and times, so that a reader need not list a directory.
// It is an array because every poll reads and writes them all.
type Listed [4]int64

// List returns the entry of a file. With a size of 0, which stands for any, the times are only bounds.
func List(format segment.Format, size int64, begin, last stream.Time) Listed {
	return Listed{int64(format), size, int64(begin), int64(last)}
}

// Format returns that of the file.
func (l Listed) Format() segment.Format { return segment.Format(l[0]) }

// Size returns the bytes of the file, or 0 if they are not known.
func (l Listed) Size() int64 { return l[1] }

// Begin returns the time of the checkpoint.
func (l Listed) Begin() stream.Time { return stream.Time(l[2]) }

// Last returns the time of the last line.
func (l Listed) Last() stream.Time { return stream.Time(l[3]) }

// Notes names the file with a class's ledger.Notes.
type Notes struct {
	File string `json:"file"`
	CRC  uint32 `json:"crc"`
}

// Pruned tells of the history that a class no longer has.
type Pruned struct {
	// Through is the last time whose deltas may be gone, and Before the time that was asked for.
	Through stream.Time `json:"through"`
	Before  stream.Time `json:"before"`
	// Shift is how far the deltas of the oldest segment have moved towards its start, since it was first written.
	Shift int64 `json:"shift,omitempty"`
}

// A Gap is a time whose deltas were lost to damage.
type Gap struct {
	From stream.Time `json:"from"`
	// To is stream.MaxTime until the class is written to again.
	To stream.Time `json:"to"`
}

// Revised is what a class remembers of the times that its segments were rewritten.
type Revised struct {
	// Versions is at least the highest version in any rewritten segment.
	Versions int64 `json:"versions"`
	// Segments holds, by number, the commit that last rewrote each. A file from before that is stale.
	Segments map[int]int64 `json:"segments,omitempty"`
	// Continues is an earlier directory of the class, if no answer has changed since the class was there.
	Continues string `json:"continues,omitempty"`
	// Merged is the commit that last joined segments.
	Merged int64 `json:"merged,omitempty"`
}

// LostVersions is more than the deltas that one repair or revision can take away.
const LostVersions = 1_000_000_000

func (c *Class) isValid() bool {
	return c != nil && filepath.IsLocal(c.Dir) && !strings.Contains(c.Dir, "/") &&
		!slices.ContainsFunc(c.Sealed, func(l Listed) bool { return l.Format() != segment.Rows && l.Format() != segment.Columns })
}

// Newest returns the number of the last segment.
func (c *Class) Newest() int {
	if c.Open != nil {
		return c.Next
	}
	return c.Next - 1
}

// Segments returns how many segments the class has.
func (c *Class) Segments() int { return c.Newest() - c.Oldest + 1 }

// IsListed reports whether Sealed has every sealed segment.
func (c *Class) IsListed() bool { return len(c.Sealed) == c.Next-c.Oldest }

// File returns the whole name of a file in the class's directory.
func (c *Class) File(name string) string { return c.Dir + "/" + path.Base(name) }

// SegmentFile returns the whole name of a committed segment's file, or "" if there is none or it is not listed.
func (c *Class) SegmentFile(number int) string {
	switch i := number - c.Oldest; {
	case number == c.Next && c.Open != nil:
		return c.File(c.Open.Name(segment.Open))
	case 0 <= i && i < len(c.Sealed):
		return c.File(segment.Name{Number: number, Begin: c.Sealed[i].Begin(), Format: c.Sealed[i].Format()}.String())
	}
	return ""
}

// SegmentBefore returns the last segment whose checkpoint is surely older than t, or else the oldest.
func (c *Class) SegmentBefore(t stream.Time) int {
	if t > c.Clock || c.Open != nil && c.Open.Begin < t {
		return c.Newest()
	}
	for i, l := range slices.Backward(c.Sealed) {
		if l.Begin()+stream.Second <= t {
			return c.Oldest + i
		}
	}
	return c.Oldest
}

// IsOpenRevised reports whether a file is the open segment from before a revision gave that another beginning.
func (c *Class) IsOpenRevised(file segment.Name) bool {
	return file.Number == c.Next && c.Open != nil && c.Open.Revision > 0 && file.String() != c.Open.Name(file.Format)
}

// Shift returns how far prunes have moved the deltas of a segment towards its start.
func (c *Class) Shift(number int) int64 {
	if c.Pruned == nil || number != c.Oldest {
		return 0
	}
	return c.Pruned.Shift
}

// Past names the class's history. It changes when an answer does, and so not with a prune or a conversion.
func (c *Class) Past() string { return cmp.Or(c.Revised.Continues, c.Dir) }
