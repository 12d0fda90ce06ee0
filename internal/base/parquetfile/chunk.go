package parquetfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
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
	column     Column
	added      values
	dictionary dictionary

	page, spare  page
	levels, runs []byte
}

// Start begins a chunk of a column.
func (e *Encoder) Start(c Column) {
	e.column = c
	e.added = values{words: e.added.words[:0], bytes: e.added.bytes[:0], starts: append(e.added.starts[:0], 0)}
}

// AddBytes returns a code for a value, which any number of rows may then have.
func (e *Encoder) AddBytes(v []byte) int32 {
	e.added.bytes = append(e.added.bytes, v...)
	e.added.starts = append(e.added.starts, uint32(len(e.added.bytes)))
	return int32(len(e.added.starts) - 2)
}

// AddWord is AddBytes for the types whose values are words.
func (e *Encoder) AddWord(v int64) int32 {
	e.added.words = append(e.added.words, v)
	return int32(len(e.added.words) - 1)
}

// Encode finishes the chunk, given the code of each row. It overwrites codes.
func (e *Encoder) Encode(codes []int32) (c Chunk, err error) {
	// A dictionary pays if it is this much smaller than the rows' values. Without one, those thus take bounded memory.
	const leastGain = 4
	rows, of := len(codes), e.column.Type
	c.meta = format.ColumnMetaData{Type: physicalTypes[of], PathInSchema: []string{e.column.Name}, Codec: format.Zstd, NumValues: int64(rows)}
	e.page.plain = e.page.plain[:0]
	if !e.column.IsRequired {
		if codes, err = e.appendLevels(codes); err != nil {
			return c, err
		}
	}
	data := format.DataPageHeader{NumValues: int32(rows), DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
	if of != Boolean && len(codes) > 0 && !e.added.rises() && e.dictionary.fill(&e.added, e.added.sizeAt(codes)/leastGain) {
		c.meta.Statistics, data.Encoding = e.added.statistics(of, e.dictionary.firsts), format.RLEDictionary
		err = errors.Join(e.addDictionary(&c), e.packCodes(codes))
	} else {
		c.meta.Statistics, data.Encoding = e.added.statistics(of, codes), format.Plain
		e.page.packValues(&e.added, of, codes)
	}
	if err != nil {
		return c, err
	}
	c.meta.Encoding = slices.Compact([]format.Encoding{format.RLE, format.Plain, data.Encoding})
	c.meta.Statistics.NullCount = int64(rows - len(codes))
	data.Statistics.NullCount, c.meta.DataPageOffset = c.meta.Statistics.NullCount, int64(len(c.pages))
	err = c.addPage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(data)}, &e.page)
	return c, err
}

// appendLevels notes which rows have a value, and returns the codes of those.
func (e *Encoder) appendLevels(codes []int32) (present []int32, err error) {
	if !slices.Contains(codes, Null) {
		e.runs = append(binary.AppendUvarint(e.runs[:0], uint64(len(codes))<<1), 1) // one run
	} else {
		e.levels = slices.Grow(e.levels[:0], len(codes))[:len(codes)]
		n := 0
		for i, code := range codes {
			e.levels[i], codes[n] = byte(uint32(^code)>>31), code
			n += int(e.levels[i])
		}
		codes = codes[:n]
		e.runs, err = (&rle.Encoding{BitWidth: 1}).EncodeLevels(e.runs, e.levels)
	}
	e.page.plain = append(binary.LittleEndian.AppendUint32(e.page.plain, uint32(len(e.runs))), e.runs...)
	return codes, err
}

func (e *Encoder) addDictionary(c *Chunk) error {
	header := format.DictionaryPageHeader{NumValues: int32(len(e.dictionary.firsts)), Encoding: format.Plain}
	e.spare.plain = e.spare.plain[:0]
	e.spare.packValues(&e.added, e.column.Type, e.dictionary.firsts)
	return c.addPage(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, &e.spare)
}

// packCodes ends the page with the rows' places in the dictionary. It first gives each place whole bytes: rows that come again,
// as they do at each poll, are then the same bytes to zstd. If that gains little, it also tries only the bits that they need.
func (e *Encoder) packCodes(codes []int32) error {
	places := e.dictionary.places
	for i, code := range codes {
		codes[i] = places[code]
	}
	start, needed := len(e.page.plain), max(1, bits.Len(uint(len(e.dictionary.firsts)-1)))
	pack := func(into *page, width int) (err error) {
		e.runs, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(e.runs, codes)
		into.plain = append(append(append(into.plain[:0], e.page.plain[:start]...), byte(width)), e.runs...)
		into.compress(forCodes)
		return err
	}
	err := pack(&e.page, (needed+7)/8*8)
	if err != nil || needed%8 == 0 || len(e.page.packed) < start+len(codes)*needed/8*7/8 {
		return err
	}
	err = pack(&e.spare, needed)
	if len(e.spare.packed) < len(e.page.packed) {
		e.page, e.spare = e.spare, e.page
	}
	return err
}

func (c *Chunk) addPage(header format.PageHeader, p *page) error {
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(p.plain)), int32(len(p.packed)), int32(crc32.ChecksumIEEE(p.packed))
	head, err := thrift.Marshal(&thrift.CompactProtocol{}, &header)
	c.pages = slices.Concat(c.pages, head, p.packed)
	c.meta.TotalUncompressedSize += int64(len(head) + len(p.plain))
	c.meta.TotalCompressedSize = int64(len(c.pages))
	return err
}

type page struct{ plain, packed []byte }

func (p *page) compress(with func() *zstd.Encoder) {
	p.packed = with().EncodeAll(p.plain, p.packed[:0])
}

// packValues ends the page with the values at some places.
func (p *page) packValues(list *values, of Type, places []int32) {
	const shortText = 64
	p.plain = list.appendPlain(p.plain, of, places)
	if of == Text && len(p.plain) < shortText*len(places) {
		p.compress(forShortTexts)
	} else {
		p.compress(forValues)
	}
}

// Short texts, such as keys, have a match nearby that is as good as any, and that takes fewer bits to name.
var (
	forValues     = compressor(zstd.SpeedDefault, 2<<20)
	forShortTexts = compressor(zstd.SpeedFastest, 32<<10)
	forCodes      = compressor(zstd.SpeedFastest, 2<<20)
)

func compressor(level zstd.EncoderLevel, window int) func() *zstd.Encoder {
	return sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithWindowSize(window),
			zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true)) // fails only for bad options
		return encoder
	})
}
