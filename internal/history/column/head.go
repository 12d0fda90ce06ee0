package column

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// A block starts with a prefix, whose numbers are little-endian:
//
//	0       3          4      8           12    16
//	| "DPB" | encoding | size | head size | crc |
//
// size is that of the whole block, and crc covers the first twelve bytes and the head.
const (
	magic      = "DPB"
	prefixSize = 16
)

// An Encoding is how a block holds its lines.
type Encoding string

// The encodings, by their letter in the prefix.
const (
	// Columns is for up to MostLines lines, and FullText bytes or a little more.
	Columns Encoding = "C"
	// Lines has only a head, which is the packed text. It takes whatever Columns does not.
	Lines Encoding = "L"
)

// A writer cuts a block at the first line that reaches one of these.
const (
	MostLines = 1 << 18
	FullText  = 12 << 20
)

// ErrCorrupt is wrapped by every error that is about a block's bytes, and not about reading them.
var ErrCorrupt = encoding.ErrCorrupt

// EncodingOf returns the encoding of a block that Encode made.
func EncodingOf(block []byte) Encoding { return Encoding(block[len(magic) : len(magic)+1]) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func frame(kind Encoding, head []byte, parts [][]byte) []byte {
	size := prefixSize + len(head)
	for _, part := range parts {
		size += len(part)
	}
	block := append(append(make([]byte, 0, size), magic...), kind...)
	block = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(block, uint32(size)), uint32(len(head)))
	block = append(binary.LittleEndian.AppendUint32(block, crc32.Update(crc32.Checksum(block, castagnoli), castagnoli, head)), head...)
	for _, part := range parts {
		block = append(block, part...)
	}
	return block
}

// Size returns the size that the block at the start of data claims, or 0 if there is no such block.
func Size(data []byte) int {
	if len(data) < prefixSize || string(data[:len(magic)]) != magic || int64(binary.LittleEndian.Uint32(data[4:])) > int64(len(data)) {
		return 0
	}
	return int(binary.LittleEndian.Uint32(data[4:]))
}

// A Source is the bytes of one block.
type Source interface {
	io.ReaderAt
	Size() int64
}

// read fills buffer from a place that the block's own tables name.
func read(source Source, offset, size int64, buffer *[]byte) ([]byte, error) {
	if offset+size > source.Size() {
		return nil, encoding.Corrupt("it is cut short")
	}
	*buffer = encoding.Resized(*buffer, int(size))
	if n, err := source.ReadAt(*buffer, offset); int64(n) < size && errors.Is(err, io.EOF) {
		return nil, encoding.Corrupt("it is cut short")
	} else if int64(n) < size {
		return nil, err
	}
	return *buffer, nil
}

// readHead returns a verified head, and the offset of what follows it.
func readHead(source Source, buffer *[]byte) (kind Encoding, head []byte, end int64, err error) {
	prefix, err := read(source, 0, prefixSize, buffer)
	if err != nil {
		return "", nil, 0, err
	}
	kind, sum, want := EncodingOf(prefix), crc32.Checksum(prefix[:12], castagnoli), binary.LittleEndian.Uint32(prefix[12:])
	size := int64(binary.LittleEndian.Uint32(prefix[8:]))
	if head, err = read(source, prefixSize, size, buffer); err == nil && crc32.Update(sum, castagnoli, head) != want {
		err = encoding.Corrupt("its head fails its checksum")
	}
	return kind, head, prefixSize + size, err
}

// A head is the tables of a block of columns.
type head struct {
	lines, text int
	columns     int
	fields      []field
	shapes      []shape
	listed      []int // holds the fields of the shapes that were read
	stripes     []int // how many keys each has
	parts       []part
}

// A field is a name in one of its roles, with the column that has its values.
type field struct {
	role   role
	column int
	name   string
}

type role uint8

const (
	setRole role = iota
	unsetRole
	extraRole // such as a state line's version
)

// A shape is a line without its time, key and values.
type shape struct {
	op     stream.Op
	fields []int
}

// A part is the unit of reading. One of no bytes is an empty column.
type part struct {
	offset, size int64
	crc          uint32
}

// The first parts. Then each stripe has one for its shapes, and one for each column.
const (
	keysPart = iota
	orderPart
	firstStripePart
)

// The first columns are shared by rare names: those in updates, and those in whole records.
const (
	rareUpdates = iota
	rareWholes
	firstOwnColumn
	mostColumns = 256
)

func (h *head) encode(parts [][]byte) []byte {
	dst := encoding.AppendCount(encoding.AppendCount(encoding.AppendCount(encoding.AppendCount(nil, h.lines), h.text), h.columns), len(h.fields))
	for _, f := range h.fields {
		dst = append(encoding.AppendCount(encoding.AppendCount(append(dst, byte(f.role)), f.column), len(f.name)), f.name...)
	}
	dst = encoding.AppendCount(dst, len(h.shapes))
	for _, s := range h.shapes {
		dst = encoding.AppendCount(append(dst, byte(s.op)), len(s.fields))
		for _, f := range s.fields {
			dst = encoding.AppendCount(dst, f)
		}
	}
	dst = encoding.AppendCount(dst, len(h.stripes))
	for _, keys := range h.stripes {
		dst = encoding.AppendCount(dst, keys)
	}
	for _, p := range parts {
		if dst = encoding.AppendCount(dst, len(p)); len(p) > 0 {
			dst = binary.LittleEndian.AppendUint32(dst, crc32.Checksum(p, castagnoli))
		}
	}
	return dst
}

// read lets each table grow only as its entries are found, so a false count costs nothing.
func (h *head) read(r *encoding.Reader, offset int64) {
	*h = head{lines: r.Count(MostLines), text: r.Count(encoding.MostText), columns: r.Count(mostColumns), fields: h.fields[:0], shapes: h.shapes[:0], listed: h.listed, parts: h.parts[:0]}
	for n := r.Count(len(r.Rest)); n > 0 && r.Err == nil; n-- {
		h.fields = append(h.fields, field{role(r.Count(int(extraRole))), r.Index(h.columns), string(r.Take(r.Count(len(r.Rest))))})
	}
	all := h.listed[:0]
	for n := r.Count(h.lines); n > 0 && r.Err == nil; n-- {
		op, from := stream.Op(r.Count(int(stream.End))), len(all)
		for n := r.Count(len(r.Rest)); n > 0 && r.Err == nil; n-- {
			all = append(all, r.Index(len(h.fields)))
		}
		h.shapes = append(h.shapes, shape{op, all[from:]})
	}
	h.listed = all
	for n := r.Count(h.lines); n > 0 && r.Err == nil; n-- {
		h.stripes = append(h.stripes, r.Count(h.lines))
	}
	for n := firstStripePart + len(h.stripes)*(1+h.columns); n > 0 && r.Err == nil; n-- {
		p := part{offset: offset, size: int64(r.Count(2 * encoding.MostText))}
		if p.size > 0 {
			if sum := r.Take(4); sum != nil {
				p.crc = binary.LittleEndian.Uint32(sum)
			}
		}
		h.parts, offset = append(h.parts, p), offset+p.size
	}
}

func (p part) open(source Source, buffer *[]byte) *encoding.Reader {
	data, err := read(source, p.offset, p.size, buffer)
	if err == nil && crc32.Checksum(data, castagnoli) != p.crc {
		data, err = nil, encoding.Corrupt("its bytes %d to %d fail their checksum", p.offset, p.offset+p.size)
	}
	return &encoding.Reader{Rest: data, Err: err}
}
