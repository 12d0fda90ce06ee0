package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Null is the code of a cell without a value.
const Null = -1

// A Chunk is one column of one row group: a page of data, which may follow a page with its dictionary.
type Chunk struct {
	pages []byte
	meta  format.ColumnMetaData // with offsets that count from the start of pages
}

// An Encoder makes one chunk after another. The zero value is ready for Start.
type Encoder struct {
	column Column
	// Values of eight bytes have a map of their own, which is twice as quick.
	codes     map[string]int32
	wordCodes map[uint64]int32
	// The value with code i is dictionary[starts[i]:starts[i+1]], in the plain encoding.
	dictionary []byte
	starts     []int

	least, most          []byte
	levels, page, packed []byte
}

// Start begins a chunk of a column.
func (e *Encoder) Start(c Column) {
	if e.codes == nil {
		e.codes, e.wordCodes = map[string]int32{}, map[uint64]int32{}
	}
	clear(e.codes)
	clear(e.wordCodes)
	e.column, e.dictionary, e.starts = c, e.dictionary[:0], append(e.starts[:0], 0)
}

// Code returns the number of a value within the chunk.
func (e *Encoder) Code(v []byte) int32 {
	if len(v) == 8 {
		code, known := e.wordCodes[word(v)]
		if !known {
			code = e.add(v)
			e.wordCodes[word(v)] = code
		}
		return code
	}
	code, known := e.codes[string(v)]
	if !known {
		code = e.add(v)
		e.codes[string(v)] = code
	}
	return code
}

func (e *Encoder) add(v []byte) (code int32) {
	if e.isText() {
		e.dictionary = binary.LittleEndian.AppendUint32(e.dictionary, uint32(len(v)))
	}
	e.dictionary = append(e.dictionary, v...)
	e.starts = append(e.starts, len(e.dictionary))
	kept, isFirst := e.dictionary[len(e.dictionary)-len(v):], e.distinct() == 1
	if isFirst || e.compare(kept, e.least) < 0 {
		e.least = kept
	}
	if isFirst || e.compare(kept, e.most) > 0 {
		e.most = kept
	}
	return int32(e.distinct() - 1)
}

func (e *Encoder) distinct() int { return len(e.starts) - 1 }

func (e *Encoder) isText() bool { return physicalTypes[e.column.Type] == format.ByteArray }

func (e *Encoder) compare(a, b []byte) int {
	switch e.column.Type {
	case Integer, Timestamp:
		return cmp.Compare(int64(word(a)), int64(word(b)))
	case Double:
		return cmp.Compare(math.Float64frombits(word(a)), math.Float64frombits(word(b)))
	case Decimal:
		return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
	}
	return bytes.Compare(a, b)
}

func word(v []byte) uint64 { return binary.LittleEndian.Uint64(v) }

// Encode finishes the chunk, given the code of each row. It overwrites codes.
func (e *Encoder) Encode(codes []int32) (c Chunk, err error) {
	rows := len(codes)
	c.meta = format.ColumnMetaData{
		Type: physicalTypes[e.column.Type], PathInSchema: []string{e.column.Name}, Codec: format.Zstd,
		NumValues: int64(rows), Encoding: []format.Encoding{format.Plain, format.RLE},
	}
	e.page = e.page[:0]
	if !e.column.IsRequired {
		if codes, err = e.appendLevels(codes); err != nil {
			return c, err
		}
	}
	c.meta.Statistics = e.statistics(rows - len(codes))
	data := format.DataPageHeader{NumValues: int32(rows), Encoding: format.Plain, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
	switch distinct := e.distinct(); {
	case e.column.Type == Boolean:
		e.appendBooleans(codes)
	case distinct == len(codes) || !e.isText() && distinct > len(codes)/8:
		// Many distinct numbers pack better without a dictionary. A text that comes again may be long, and is never copied.
		for _, code := range codes {
			e.page = append(e.page, e.dictionary[e.starts[code]:e.starts[code+1]]...)
		}
	default:
		header := format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(distinct), Encoding: format.Plain})}
		if err := c.addPage(header, e.dictionary, e.compress(e.dictionary)); err != nil {
			return c, err
		}
		data.Encoding, c.meta.Encoding, c.meta.DataPageOffset = format.RLEDictionary, append(c.meta.Encoding, format.RLEDictionary), int64(len(c.pages))
	}
	var packed []byte
	if data.Encoding == format.Plain {
		packed = e.compress(e.page)
	} else if packed, err = e.appendCodes(codes); err != nil {
		return c, err
	}
	data.Statistics.NullCount = c.meta.Statistics.NullCount
	err = c.addPage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(data)}, e.page, packed)
	return c, err
}

// appendLevels notes which rows have a value, and returns the codes of those.
func (e *Encoder) appendLevels(codes []int32) (present []int32, err error) {
	if !slices.Contains(codes, Null) {
		e.packed = append(binary.AppendUvarint(e.packed[:0], uint64(len(codes))<<1), 1) // one run
	} else {
		e.levels = slices.Grow(e.levels[:0], len(codes))[:len(codes)]
		n := 0
		for i, code := range codes {
			e.levels[i], codes[n] = byte(uint32(^code)>>31), code
			n += int(e.levels[i])
		}
		codes = codes[:n]
		e.packed, err = (&rle.Encoding{BitWidth: 1}).EncodeLevels(e.packed, e.levels)
	}
	e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(e.packed))), e.packed...)
	return codes, err
}

func (e *Encoder) appendBooleans(codes []int32) {
	start := len(e.page)
	e.page = append(e.page, make([]byte, (len(codes)+7)/8)...)
	for i, code := range codes {
		e.page[start+i/8] |= e.dictionary[code] << (i % 8)
	}
}

// appendCodes returns the page compressed. It first gives each code whole bytes: rows that come again, as they do
// at each poll, are then the same bytes to zstd. If that gains nothing, it gives them only the bits that they need.
func (e *Encoder) appendCodes(codes []int32) (packed []byte, err error) {
	start, needed := len(e.page), max(1, bits.Len(uint(e.distinct()-1)))
	for _, width := range slices.Compact([]int{(needed + 7) / 8 * 8, needed}) {
		if e.packed, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(e.packed, codes); err != nil {
			return nil, err
		}
		e.page = append(append(e.page[:start], byte(width)), e.packed...)
		packed = e.compress(e.page)
		if len(packed) < start+len(codes)*needed/8*7/8 {
			break
		}
	}
	return packed, nil
}

// statistics let a reader skip the chunk. Long texts are not worth their room in the footer.
func (e *Encoder) statistics(nulls int) format.Statistics {
	const longest = 256
	s := format.Statistics{NullCount: int64(nulls)}
	if e.distinct() == 0 || max(len(e.least), len(e.most)) > longest || len(e.least) == 0 {
		return s
	}
	s.MinValue, s.MaxValue = bytes.Clone(e.least), bytes.Clone(e.most)
	if e.column.Type == Double { // the format wants a bound of zero to cover both zeros
		if word(e.least)<<1 == 0 {
			s.MinValue[7] = 0x80
		}
		if word(e.most)<<1 == 0 {
			s.MaxValue[7] = 0
		}
	}
	return s
}

var compressor = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false), zstd.WithWindowSize(2<<20), zstd.WithZeroFrames(true)) // fails only for bad options
	return encoder
})

// compress returns memory that the next use of packed takes back.
func (e *Encoder) compress(page []byte) []byte {
	e.packed = compressor().EncodeAll(page, e.packed[:0])
	return e.packed
}

func (c *Chunk) addPage(header format.PageHeader, page, packed []byte) error {
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(page)), int32(len(packed)), int32(crc32.ChecksumIEEE(packed))
	head, err := thrift.Marshal(&thrift.CompactProtocol{}, &header)
	c.pages = slices.Concat(c.pages, head, packed)
	c.meta.TotalUncompressedSize += int64(len(head) + len(page))
	c.meta.TotalCompressedSize = int64(len(c.pages))
	return err
}
