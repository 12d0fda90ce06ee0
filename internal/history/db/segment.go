package db

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/stream"
)

// A segment describes one file of a class's log. Its text is a checkpoint of
// all the deltas in earlier segments, dated like the last of them, and then
// deltas and ticks.
type segment struct {
	Number int         `json:"number"`
	Begin  stream.Time `json:"begin"`
	Last   stream.Time `json:"last"`
	// Checkpoint and Length are offsets in the text: where the deltas start and stop.
	Checkpoint int64   `json:"checkpoint"`
	Length     int64   `json:"length"`
	Blocks     []block `json:"blocks"`
	// Revision is the commit that last rewrote it, if any did.
	Revision int64 `json:"revision,omitempty"`
	// Snapshot is where a large first instant ends, in a class's first segment while that is open.
	Snapshot int64 `json:"snapshot,omitempty"`
}

// A block is a run of whole lines under one checksum. None straddles the end of the checkpoint.
type block struct {
	Text int64 `json:"text"`
	// Packed is its size as stored, in a sealed segment.
	Packed int64  `json:"packed,omitempty"`
	CRC    uint32 `json:"crc"` // of the bytes as stored
	// These are set in a sealed segment of format 2. The times are those of its first and last line.
	Encoding column.Encoding `json:"encoding,omitempty"`
	First    stream.Time     `json:"first,omitempty"`
	Last     stream.Time     `json:"last,omitempty"`
}

func (b block) stored() int64 {
	if b.Packed > 0 {
		return b.Packed
	}
	return b.Text
}

const (
	openSuffix = ".jsonl"
	nameTime   = "20060102T150405Z"
)

func (s *segment) name(suffix string) string {
	return fmt.Sprintf("%06d-%s%s", s.Number, s.Begin.In(time.UTC).Format(nameTime), suffix)
}

// A segmentFile is what a file's name tells.
type segmentFile struct {
	name   string
	number int
	begin  stream.Time // perhaps cut to whole seconds
	sealed bool
}

func parseSegmentName(name string) (file segmentFile, ok bool) {
	digits, rest, _ := strings.Cut(name, "-")
	stamp, suffix := rest[:min(len(rest), len(nameTime))], rest[min(len(rest), len(nameTime)):]
	number, numberErr := strconv.Atoi(digits)
	begin, timeErr := time.Parse(nameTime, stamp)
	return segmentFile{name, number, stream.TimeOf(begin), isSealedName(name)},
		numberErr == nil && timeErr == nil && (suffix == openSuffix || sealedAs(suffix) != 0 && suffix == sealedAs(suffix).suffix())
}

func isSealedName(name string) bool { return sealedAs(name) != 0 }

// listSegments returns a class's segment files in order, committed or not. Of one segment, the open file comes first.
func listSegments(dir string) ([]segmentFile, error) { return segmentsIn(directory(dir), "") }

func segmentsIn(source Source, dir string) (files []segmentFile, err error) {
	names, err := source.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, name := range names {
		if file, ok := parseSegmentName(name); ok {
			files = append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b segmentFile) int { return cmp.Or(a.number-b.number, int(sealedAs(a.name)-sealedAs(b.name))) })
	return files, err
}
