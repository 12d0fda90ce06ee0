package db

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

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
}

// A block is a run of whole lines under one checksum. None straddles the end of the checkpoint.
type block struct {
	Text int64 `json:"text"`
	// Packed is the size of its zstd frame, in a sealed segment.
	Packed int64  `json:"packed,omitempty"`
	CRC    uint32 `json:"crc"` // of the bytes as stored
	// Encoding is set in a sealed segment of format 2.
	Encoding column.Encoding `json:"encoding,omitempty"`
}

func (b block) stored() int64 {
	if b.Packed > 0 {
		return b.Packed
	}
	return b.Text
}

const (
	openSuffix   = ".jsonl"
	sealedSuffix = ".jsonl.zst"
	nameTime     = "20060102T150405Z"
)

func (s *segment) name(suffix string) string {
	return fmt.Sprintf("%06d-%s%s", s.Number, s.Begin.In(time.UTC).Format(nameTime), suffix)
}

// A segmentFile is what a file's name tells.
type segmentFile struct {
	name   string
	number int
	begin  stream.Time // cut to whole seconds
	sealed bool
}

func parseSegmentName(name string) (file segmentFile, ok bool) {
	digits, rest, _ := strings.Cut(name, "-")
	stamp, suffix := rest[:min(len(rest), len(nameTime))], rest[min(len(rest), len(nameTime)):]
	number, numberErr := strconv.Atoi(digits)
	begin, timeErr := time.Parse(nameTime, stamp)
	return segmentFile{name, number, stream.TimeOf(begin), isSealedName(name)},
		numberErr == nil && timeErr == nil && (suffix == openSuffix || suffix == sealedSuffix)
}

func isSealedName(name string) bool { return strings.HasSuffix(name, sealedSuffix) }

// listSegments returns a class's segment files in order, committed or not.
func listSegments(dir string) (files []segmentFile, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if file, ok := parseSegmentName(entry.Name()); ok {
			files = append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b segmentFile) int { return a.number - b.number })
	return files, err
}

// A sealedIndex ends a sealed file, in a frame that zstd skips:
// magic, size, the index as a checked line, and the line's size again.
type sealedIndex struct {
	Class string `json:"class"`
	segment
}

const skippableMagic = 0x184D2A50

func (index *sealedIndex) frame() ([]byte, error) {
	line, err := encodeChecked(index)
	return wrapIndex(line), err
}

func wrapIndex(line []byte) []byte {
	frame := binary.LittleEndian.AppendUint32(nil, skippableMagic)
	frame = binary.LittleEndian.AppendUint32(frame, uint32(len(line)+4))
	return binary.LittleEndian.AppendUint32(append(frame, line...), uint32(len(line)))
}

var errBadIndex = errors.New("has a damaged index or is cut short")

// readIndex returns errBadIndex unless the index is whole and accounts for every byte of the file.
func readIndex(file *os.File) (*sealedIndex, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	const wrapping = 12
	var tail [4]byte
	if size < wrapping {
		return nil, errBadIndex
	}
	if _, err := file.ReadAt(tail[:], size-4); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:])) + wrapping
	if length > min(size, stream.MaxLine) {
		return nil, errBadIndex
	}
	frame := make([]byte, length)
	if _, err := file.ReadAt(frame, size-length); err != nil {
		return nil, err
	}
	line, index := frame[8:length-4], &sealedIndex{}
	if !slices.Equal(frame, wrapIndex(line)) || !isChecked(line) || json.Unmarshal(line, index) != nil {
		return nil, errBadIndex
	}
	for _, b := range index.Blocks {
		length += b.Packed
	}
	if length != size {
		return nil, errBadIndex
	}
	return index, nil
}

// An openedSegment reads the blocks of one file.
type openedSegment struct {
	segment
	file *os.File
}

func (s *openedSegment) damage(reason string) *Damage {
	return &Damage{File: s.file.Name(), Reason: reason, From: s.Begin, To: s.Last}
}

func (s *openedSegment) close() { _ = s.file.Close() } // it was only read

// A blockAt is a block with its offsets in the file and in the text.
type blockAt struct {
	block
	position, offset int64
}

func (s *segment) placedBlocks() []blockAt {
	placed := make([]blockAt, len(s.Blocks))
	var position, offset int64
	for i, b := range s.Blocks {
		placed[i] = blockAt{b, position, offset}
		position, offset = position+b.stored(), offset+b.Text
	}
	return placed
}

// A buffer holds one block, and is reused for later ones.
type buffer struct{ stored, text []byte }

// fetch reads a block's stored bytes and verifies them.
func (s *openedSegment) fetch(b blockAt, into *buffer) error {
	into.stored = slices.Grow(into.stored[:0], int(b.stored()))[:b.stored()]
	if _, err := s.file.ReadAt(into.stored, b.position); errors.Is(err, io.EOF) {
		return s.damage("is cut short")
	} else if err != nil {
		return s.damage(fmt.Sprintf("cannot be read (%v)", errors.Unwrap(err)))
	}
	if checksum(into.stored) != b.CRC {
		return s.damage(fmt.Sprintf("fails its checksum in bytes %d to %d", b.position, b.position+b.stored()))
	}
	return nil
}

// The frames' own checksums are for zstdcat and repair; fetch has a faster one.
var unpacker = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.IgnoreChecksum(true), zstd.WithDecoderLowmem(false))
})

// unpack returns the text of a block that was fetched.
func (into *buffer) unpack(b block) ([]byte, error) {
	if b.Packed == 0 {
		return into.stored, nil
	}
	decoder, err := unpacker()
	if err != nil {
		return nil, err
	}
	const overrun = 64 // room that lets the decoder copy in whole words
	into.text, err = decoder.DecodeAll(into.stored, slices.Grow(into.text[:0], int(b.Text)+overrun))
	return into.text, err
}

// read returns the verified text of a block.
func (s *openedSegment) read(b blockAt, into *buffer) ([]byte, error) {
	if err := s.fetch(b, into); err != nil {
		return nil, err
	}
	return into.unpack(b.block)
}

// hasColumns reports whether all of the segment's text is in blocks of columns.
func (s *segment) hasColumns() bool {
	return !slices.ContainsFunc(s.placedBlocks(), func(b blockAt) bool { return b.offset < s.Length && b.Encoding != column.Columns })
}

// decode reads and verifies what a selection needs of a block of columns.
func (s *openedSegment) decode(b blockAt, selection column.Selection, into *column.Batch) error {
	err := into.Decode(io.NewSectionReader(s.file, b.position, b.Packed), selection)
	if errors.Is(err, column.ErrCorrupt) {
		return s.damage(fmt.Sprintf("cannot be decoded in bytes %d to %d (%v)", b.position, b.position+b.Packed, err))
	}
	return err
}

func openSealed(dir, class string, listed segmentFile, until stream.Time) (*openedSegment, error) {
	file, err := os.Open(filepath.Join(dir, listed.name))
	if err != nil {
		return nil, err
	}
	opened := &openedSegment{segment{Begin: listed.begin, Last: until}, file}
	index, err := readIndex(file)
	if err == nil && (index.Class != class || index.name(sealedSuffix) != listed.name) {
		err = errors.New("belongs somewhere else")
	}
	if err != nil {
		defer opened.close()
		return nil, opened.damage(err.Error())
	}
	opened.segment = index.segment
	return opened, nil
}
