package segment

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/vfs"
	"github.com/deltapipe/deltapipe/stream"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is that of every block and file in a database.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

const (
	checkedPrefix    = `{"crc":"%08x",`
	checkedPrefixLen = len(`{"crc":"00000000",`)
)

// Checked makes a line of a JSON object, with the checksum of the rest as its first field.
func Checked(object []byte) []byte {
	rest := append(object[1:], '\n')
	return append(fmt.Appendf(nil, checkedPrefix, Checksum(rest)), rest...)
}

// IsChecked reports whether a line is as Checked made it.
func IsChecked(line []byte) bool {
	return len(line) > checkedPrefixLen && string(line[:checkedPrefixLen]) == fmt.Sprintf(checkedPrefix, Checksum(line[checkedPrefixLen:]))
}

// An index ends a sealed file: magic, size, the index as a checked line, and the line's size again.
type index struct {
	Version int    `json:"version,omitempty"` // in format 2
	Class   string `json:"class"`
	Info
}

const (
	indexMagic   = 0x184D2A50
	indexVersion = 1
	// mostBlockText is more than any writer puts in a block.
	mostBlockText = 1 << 30
)

func wrapIndex(line []byte) []byte {
	frame := binary.LittleEndian.AppendUint32(nil, indexMagic)
	frame = binary.LittleEndian.AppendUint32(frame, uint32(len(line)+4))
	return binary.LittleEndian.AppendUint32(append(frame, line...), uint32(len(line)))
}

// writeIndex ends and syncs a file, and returns its size.
func writeIndex(to vfs.Disk, name string, position int64, class string, info Info) (int64, error) {
	x := index{indexVersion, class, info}
	if FormatOf(name) == Rows { // a backup's copy must be the same file
		x.Version = 0
	}
	object, err := json.Marshal(x)
	if err != nil {
		return 0, err
	}
	frame := wrapIndex(Checked(object))
	return position + int64(len(frame)), vfs.WriteSynced(to, name, position, frame)
}

// ErrBadIndex is the error of OpenSealed for a file whose index is not whole, or does not account for every byte.
var ErrBadIndex = errors.New("has a damaged index or is cut short")

// OpenSealed opens a sealed file by its own index.
func OpenSealed(files vfs.Source, name string) (*Reader, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	x, err := readIndex(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Reader{x.Info, file, x.Class}, nil
}

func readIndex(file vfs.File) (*index, error) {
	size := file.Size()
	const wrapping = 12
	var tail [4]byte
	if size < wrapping {
		return nil, ErrBadIndex
	}
	if _, err := file.ReadAt(tail[:], size-4); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:])) + wrapping
	if length > min(size, stream.MaxLine) {
		return nil, ErrBadIndex
	}
	frame := make([]byte, length)
	if _, err := file.ReadAt(frame, size-length); err != nil {
		return nil, err
	}
	line, x := frame[8:length-4], &index{}
	if !slices.Equal(frame, wrapIndex(line)) || !IsChecked(line) || json.Unmarshal(line, x) != nil {
		return nil, ErrBadIndex
	}
	if x.Version > indexVersion {
		return nil, fmt.Errorf("%s has version %d, and this program reads up to version %d; upgrade deltapipe", file.Name(), x.Version, indexVersion)
	}
	var text int64
	for _, b := range x.Blocks {
		if b.Packed < 1 || b.Packed > size || b.Text < 1 || b.Text > mostBlockText {
			return nil, ErrBadIndex
		}
		text, length = text+b.Text, length+b.Packed
	}
	if length != size || x.Checkpoint < 0 || x.Checkpoint > x.Length || x.Length > text {
		return nil, ErrBadIndex
	}
	return x, nil
}
