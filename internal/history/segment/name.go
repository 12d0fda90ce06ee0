package segment

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

// A Format is how a segment's file holds its text. A database has the format in which it seals.
type Format int

// The formats.
const (
	Open    Format = 0 // as it is
	Rows    Format = 1 // in zstd frames, which are only read
	Columns Format = 2
)

var suffixes = []string{Open: ".jsonl", Rows: ".jsonl.zst", Columns: ".cols"}

// Suffix ends the names of the format's files.
func (f Format) Suffix() string { return suffixes[f] }

// FormatOf goes by the end of a file's name.
func FormatOf(name string) Format {
	return Format(max(0, slices.IndexFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })))
}

// DraftSuffix follows the name of a sealed file that is yet to take the place of another.
const DraftSuffix = ".tmp"

// A Name is what a file's name tells.
type Name struct {
	Number int
	Begin  stream.Time // perhaps cut to whole seconds
	Format Format
}

const nameTime = "20060102T150405Z"

func (n Name) String() string {
	return fmt.Sprintf("%06d-%s%s", n.Number, n.Begin.In(time.UTC).Format(nameTime), n.Format.Suffix())
}

// Name returns that of the segment's file in a format.
func (s *Info) Name(format Format) string { return Name{s.Number, s.Begin, format}.String() }

// ParseName is false for any file but a segment's.
func ParseName(name string) (n Name, ok bool) {
	n.Format = FormatOf(name)
	stem, hasSuffix := strings.CutSuffix(name, n.Format.Suffix())
	digits, stamp, _ := strings.Cut(stem, "-")
	number, numberErr := strconv.Atoi(digits)
	begin, timeErr := time.Parse(nameTime, stamp)
	n.Number, n.Begin = number, stream.TimeOf(begin)
	return n, hasSuffix && numberErr == nil && timeErr == nil && len(digits) >= 6
}

// List returns the segments' files in a directory, committed or not, by number and then by format.
func List(files vfs.Source, dir string) (found []Name, err error) {
	names, err := files.List(dir)
	for _, name := range names {
		if n, ok := ParseName(name); ok {
			found = append(found, n)
		}
	}
	slices.SortStableFunc(found, func(a, b Name) int { return cmp.Or(a.Number-b.Number, int(a.Format-b.Format)) })
	return found, err
}
