package export

import (
	"bytes"
	"context"
	"io"
	"reflect"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
)

// The library holds a whole row group in memory, so these bound what an export takes.
const (
	groupRows  = 122_880 // as DuckDB has it
	groupBytes = 24 << 20
	// Rows are handed over in batches, a column at a time, which is much faster than one by one.
	batchRows  = 120
	batchBytes = 1 << 20
)

// WriteParquet writes the table, with the stream's window in the file's metadata.
func (t *Table) WriteParquet(ctx context.Context, out io.Writer) error {
	columns := t.columns()
	w := &parquetWriter{batch: make([][batchRows]parquet.Value, len(ownColumns)+len(columns))}
	w.file = parquet.NewGenericWriter[any](out, schema(columns),
		parquet.Compression(&parquet.Zstd), parquet.DataPageVersion(1), parquet.DataPageStatistics(false),
		parquet.KeyValueMetadata("deltapipe.from", t.from.String()), parquet.KeyValueMetadata("deltapipe.to", t.now.String()))
	if err := eachRow(ctx, t.versions, columns, parquetCell, w.add); err != nil {
		return err
	}
	if err := w.writeBatch(); err != nil {
		return err
	}
	return w.file.Close()
}

type parquetWriter struct {
	file  *parquet.GenericWriter[any]
	batch [][batchRows]parquet.Value // by column; the zero Value is null

	rowsInBatch int
	batchText   int // the bytes of text in the batch
	rowsInGroup int
	groupStart  int64
}

// present marks a value of an optional column as not null.
func present(v parquet.Value) parquet.Value { return v.Level(0, 1, 0) }

func (w *parquetWriter) add(r *row[parquet.Value]) error {
	n := w.rowsInBatch
	w.rowsInBatch++
	w.batch[0][n], w.batch[1][n] = parquet.ByteArrayValue([]byte(r.key)), parquet.Int64Value(int64(r.from))
	if r.to != lasting {
		w.batch[2][n] = present(parquet.Int64Value(int64(r.to)))
	}
	for _, c := range r.cells {
		if w.batch[len(ownColumns)+c.column][n] = c.value; c.value.Kind() == parquet.ByteArray {
			w.batchText += len(c.value.ByteArray())
		}
	}
	if w.rowsInBatch < batchRows && w.batchText < batchBytes {
		return nil
	}
	return w.writeBatch()
}

func (w *parquetWriter) writeBatch() error {
	for i, column := range w.file.ColumnWriters() {
		if _, err := column.WriteRowValues(w.batch[i][:w.rowsInBatch]); err != nil {
			return err
		}
		clear(w.batch[i][:w.rowsInBatch])
	}
	w.rowsInGroup, w.rowsInBatch, w.batchText = w.rowsInGroup+w.rowsInBatch, 0, 0
	if w.rowsInGroup < groupRows && w.file.Size()-w.groupStart < groupBytes {
		return nil
	}
	err := w.file.Flush()
	w.rowsInGroup, w.groupStart = 0, w.file.Size()
	return err
}

func parquetCell(c column, v []byte) parquet.Value {
	switch c.columnType() {
	case textType:
		return present(parquet.ByteArrayValue(bytes.Clone(jsontext.Unquote(v))))
	case booleanType:
		return present(parquet.BooleanValue(v[0] == 't'))
	case integerType:
		n, _ := strconv.ParseInt(string(v), 10, 64) // the first pass saw that it fits
		return present(parquet.Int64Value(n))
	case doubleType:
		f, _ := strconv.ParseFloat(string(v), 64)
		return present(parquet.DoubleValue(f))
	case decimalType:
		return present(parquet.FixedLenByteArrayValue(c.decimal(v)))
	}
	return present(parquet.ByteArrayValue(jsonText(v)))
}

// repeating is for a column whose values mostly come again, as they do from one version to the next.
func repeating(node parquet.Node) parquet.Node { return parquet.Encoded(node, &parquet.RLEDictionary) }

func (c column) node() parquet.Node {
	switch c.columnType() {
	case textType:
		return repeating(parquet.String())
	case booleanType:
		return parquet.Leaf(parquet.BooleanType)
	case integerType:
		return repeating(parquet.Int(64))
	case doubleType:
		return repeating(parquet.Leaf(parquet.DoubleType))
	case decimalType:
		return parquet.Decimal(c.scale, decimalDigits, parquet.FixedLenByteArrayType(decimalBytes))
	}
	return repeating(parquet.JSON())
}

func schema(columns []column) *parquet.Schema {
	moment := parquet.Timestamp(parquet.Microsecond) // the unit of stream.Time
	fields := []parquet.Field{
		field{repeating(parquet.String()), ownColumns[0]},
		field{moment, ownColumns[1]},
		field{parquet.Optional(moment), ownColumns[2]},
	}
	for _, c := range columns {
		fields = append(fields, field{parquet.Optional(c.node()), c.name})
	}
	return parquet.NewSchema("versions", orderedGroup{fields: fields})
}

// An orderedGroup keeps its fields in the order given, where a parquet.Group would sort them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

type field struct {
	parquet.Node
	name string
}

func (f field) Name() string { return f.name }

// Value is for writing Go structs, which an export does not do.
func (field) Value(reflect.Value) reflect.Value { return reflect.Value{} }
