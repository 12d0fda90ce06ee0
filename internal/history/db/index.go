package db

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A sealedIndex ends a sealed file, in a frame that zstd skips:
// magic, size, the index as a checked line, and the line's size again.
type sealedIndex struct {
	Version int    `json:"version,omitempty"` // in format 2
	Class   string `json:"class"`
	segment
}

const (
	skippableMagic = 0x184D2A50
	indexVersion   = 1
)

func (index *sealedIndex) frame() ([]byte, error) {
	line, err := encodeChecked(index)
	return wrapIndex(line), err
}

func wrapIndex(line []byte) []byte {
	frame := binary.LittleEndian.AppendUint32(nil, skippableMagic)
	frame = binary.LittleEndian.AppendUint32(frame, uint32(len(line)+4))
	return binary.LittleEndian.AppendUint32(append(frame, line...), uint32(len(line)))
}

// mostBlockText is more than any writer puts in a block.
const mostBlockText = 1 << 30

var errBadIndex = errors.New("has a damaged index or is cut short")

// readIndex returns errBadIndex unless the index is whole and accounts for every byte of the file.
func readIndex(file File) (*sealedIndex, error) {
	size := file.Size()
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
	if index.Version > indexVersion {
		return nil, fmt.Errorf("%s has version %d, and this program reads up to version %d; upgrade deltapipe", file.Name(), index.Version, indexVersion)
	}
	var text int64
	for _, b := range index.Blocks {
		if text += b.Text; b.Packed < 1 || b.Packed > size || b.Text < 1 || b.Text > mostBlockText {
			return nil, errBadIndex
		}
		length += b.Packed
	}
	if length != size || index.Checkpoint < 0 || index.Checkpoint > index.Length || index.Length > text {
		return nil, errBadIndex
	}
	return index, nil
}

// openIndexed opens a sealed file by its own index.
func openIndexed(source Source, name string) (*indexedSegment, error) {
	file, err := source.Open(name)
	if err != nil {
		return nil, err
	}
	index, err := readIndex(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &indexedSegment{openedSegment{index.segment, file}, index.Class}, nil
}

type indexedSegment struct {
	openedSegment
	class string
}

const misplaced = "belongs somewhere else"

// openSealed also checks that the file is the one that its name says. until bounds the times of any damage.
func (v *View) openSealed(class string, file segmentFile, until stream.Time) (*openedSegment, error) {
	damage := &Damage{File: within(v.classDir(class), file.name), Reason: errBadIndex.Error(), From: file.begin, To: until}
	opened, err := openIndexed(v.source, path.Join(v.Class(class).Dir, file.name))
	switch {
	case errors.Is(err, errBadIndex):
		return nil, damage
	case err != nil:
		return nil, err
	case opened.class != class || opened.name(sealedAs(file.name).suffix()) != file.name:
		opened.close()
		damage.Reason = misplaced
		return nil, damage
	case opened.Revision < v.Class(class).Revised.Segments[file.number]:
		opened.close()
		damage.Reason = staleReason
		return nil, damage
	}
	return &opened.openedSegment, nil
}
