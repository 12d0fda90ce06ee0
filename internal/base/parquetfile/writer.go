// Package parquetfile writes a flat table as Parquet, from columns whose values the caller has numbered:
//
//	file := parquetfile.NewWriter(out, []parquetfile.Column{name})
//	var e parquetfile.Encoder
//	e.Start(name)
//	ann := e.AddBytes([]byte("Ann"))
//	chunk, err := e.Encode([]int32{ann, ann, parquetfile.Null})
//	err = errors.Join(file.WriteGroup([]parquetfile.Chunk{chunk}), file.Close())
//
// The metadata and the encodings are parquet-go's. Its own writer looks up every cell in the dictionary,
// though in a table of versions nine cells of ten repeat the record's last row. It also slows a program's start.
package parquetfile

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A Type is that of a column. Each says how an Encoder takes a value.
type Type uint8

// The types.
const (
	Text      Type = iota // bytes of UTF-8
	JSON                  // likewise
	Boolean               // a word, 0 or 1
	Integer               // a word
	Timestamp             // a word, in microseconds
	Double                // a word with its bits
	Decimal               // DecimalBytes of big-endian two's complement
)

// These are of the widest decimal that DuckDB, Spark and Arrow all read.
const (
	DecimalDigits = 38
	DecimalBytes  = 16
)

var physicalTypes = [...]format.Type{
	Text: format.ByteArray, JSON: format.ByteArray, Boolean: format.Boolean,
	Integer: format.Int64, Timestamp: format.Int64, Double: format.Double, Decimal: format.FixedLenByteArray,
}

// A Column is one of the schema.
type Column struct {
	Name       string
	Type       Type
	Scale      int // of a Decimal
	IsRequired bool
}

func (c Column) element() format.SchemaElement {
	e := format.SchemaElement{Name: c.Name, Type: thrift.New(physicalTypes[c.Type]), RepetitionType: thrift.New(format.Optional)}
	if c.IsRequired {
		e.RepetitionType = thrift.New(format.Required)
	}
	switch c.Type {
	case Text:
		e.LogicalType.Value, e.ConvertedType = &format.StringType{}, thrift.New(deprecated.UTF8)
	case JSON:
		e.LogicalType.Value, e.ConvertedType = &format.JsonType{}, thrift.New(deprecated.Json)
	case Timestamp:
		e.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}
		e.ConvertedType = thrift.New(deprecated.TimestampMicros)
	case Decimal:
		e.LogicalType.Value, e.ConvertedType = &format.DecimalType{Scale: int32(c.Scale), Precision: DecimalDigits}, thrift.New(deprecated.Decimal)
		e.TypeLength, e.Scale, e.Precision = thrift.New[int32](DecimalBytes), thrift.New(int32(c.Scale)), thrift.New[int32](DecimalDigits)
	}
	return e
}

const magic = "PAR1"

// A Writer writes one file.
type Writer struct {
	out    *bufio.Writer // which keeps its first error for Flush
	offset int64
	footer format.FileMetaData
}

// NewWriter returns a Writer for a table with these columns.
func NewWriter(out io.Writer, columns []Column) *Writer {
	w := &Writer{out: bufio.NewWriter(out), offset: int64(len(magic)), footer: format.FileMetaData{Version: 1, CreatedBy: "deltapipe"}}
	w.out.WriteString(magic)
	w.footer.Schema = append(w.footer.Schema, format.SchemaElement{Name: "table", NumChildren: thrift.New(int32(len(columns)))})
	for _, c := range columns {
		w.footer.Schema = append(w.footer.Schema, c.element())
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	return w
}

// WriteGroup adds a row group, given a chunk for each column.
func (w *Writer) WriteGroup(chunks []Chunk) error {
	group := format.RowGroup{NumRows: chunks[0].meta.NumValues, FileOffset: w.offset, Ordinal: int16(min(len(w.footer.RowGroups), math.MaxInt16))}
	for _, chunk := range chunks {
		meta := chunk.meta
		if meta.DataPageOffset > 0 { // so a dictionary comes first
			meta.DictionaryPageOffset = w.offset
		}
		meta.DataPageOffset += w.offset
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
		w.out.Write(chunk.pages)
		w.offset += int64(len(chunk.pages))
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += group.NumRows
	return w.out.Flush()
}

// Close writes the footer, whose metadata are the given names, each followed by its value.
func (w *Writer) Close(metadata ...string) error {
	for ; len(metadata) >= 2; metadata = metadata[2:] {
		w.footer.KeyValueMetadata = append(w.footer.KeyValueMetadata, format.KeyValue{Key: metadata[0], Value: metadata[1]})
	}
	footer, err := thrift.Marshal(&thrift.CompactProtocol{}, &w.footer)
	if err != nil {
		return err
	}
	w.out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return w.out.Flush()
}
