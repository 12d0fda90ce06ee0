package export

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/parquetfile"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

var parquetTypes = [...]parquetfile.Type{
	textType: parquetfile.Text, booleanType: parquetfile.Boolean, integerType: parquetfile.Integer,
	doubleType: parquetfile.Double, decimalType: parquetfile.Decimal, jsonType: parquetfile.JSON,
}

// WriteParquet writes the table, with the stream's window in the file's metadata.
func (t *Table) WriteParquet(ctx context.Context, out io.Writer) error {
	columns := t.columns()
	schema := []parquetfile.Column{
		{Name: ownColumns[0], Type: parquetfile.Text, IsRequired: true},
		{Name: ownColumns[1], Type: parquetfile.Timestamp, IsRequired: true},
		{Name: ownColumns[2], Type: parquetfile.Timestamp},
	}
	for _, c := range columns {
		schema = append(schema, parquetfile.Column{Name: c.name, Type: parquetTypes[c.columnType()], Scale: c.scale})
	}
	file := parquetfile.NewWriter(out, schema)
	workers := make([]chunkMaker, min(runtime.GOMAXPROCS(0), 8))
	chunks, errs := make([]parquetfile.Chunk, len(schema)), make([]error, len(schema))
	if err := t.groups.each(ctx, func(g *group) error {
		var taken atomic.Int32
		var done sync.WaitGroup
		for w := range workers {
			done.Go(func() {
				for i := int(taken.Add(1)) - 1; i < len(schema); i = int(taken.Add(1)) - 1 {
					chunks[i], errs[i] = workers[w].make(g, schema[i], i, columns)
				}
			})
		}
		done.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		return file.WriteGroup(chunks)
	}); err != nil {
		return err
	}
	return file.Close("deltapipe.from", t.tracker.From.String(), "deltapipe.to", t.tracker.Now.String())
}

// A chunkMaker is the memory for encoding one column of a group.
type chunkMaker struct {
	parquetfile.Encoder
	codes []int32
	plain []byte
}

// make encodes the column at a place of the schema.
func (m *chunkMaker) make(g *group, of parquetfile.Column, place int, columns []*column) (parquetfile.Chunk, error) {
	m.Start(of)
	switch place {
	case 0:
		m.codes = g.expand(g.keys, m.codes, func(key value.Value) int32 { return m.Code(jsontext.Unquote(key.JSON())) })
	case 1:
		m.codeTimes(g.from)
	case 2:
		m.codeTimes(g.to)
	default:
		c := columns[place-len(ownColumns)]
		kind := c.columnType()
		m.codes = g.expand(g.column(c.number), m.codes, func(v value.Value) int32 {
			m.plain = c.appendPlain(m.plain[:0], kind, v)
			return m.Code(m.plain)
		})
	}
	return m.Encode(m.codes)
}

func (m *chunkMaker) codeTimes(times []stream.Time) {
	m.codes = slices.Grow(m.codes[:0], len(times))[:len(times)]
	for i, t := range times {
		switch {
		case t == lasting:
			m.codes[i] = noValue
		case i > 0 && t == times[i-1]:
			m.codes[i] = m.codes[i-1]
		default:
			m.plain = binary.LittleEndian.AppendUint64(m.plain[:0], uint64(t))
			m.codes[i] = m.Code(m.plain)
		}
	}
}

// appendPlain appends a value as parquetfile takes it. The first pass saw that it fits the type.
func (c *content) appendPlain(dst []byte, kind columnType, v value.Value) []byte {
	switch kind {
	case textType:
		return append(dst, jsontext.Unquote(v.JSON())...)
	case booleanType:
		if v.IsTrue() {
			return append(dst, 1)
		}
		return append(dst, 0)
	case integerType:
		n, _, isDecimal := v.Decimal()
		if !isDecimal {
			n, _ = strconv.ParseInt(string(v.JSON()), 10, 64)
		}
		return binary.LittleEndian.AppendUint64(dst, uint64(n))
	case doubleType:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(double(v)))
	case decimalType:
		return append(dst, c.decimal(v.JSON())...)
	}
	return append(dst, jsonText(v.JSON())...)
}

func double(v value.Value) float64 {
	if digits, scale, ok := shortDecimal(v); ok {
		return float64(digits) / math.Pow10(scale)
	}
	f, _ := strconv.ParseFloat(string(v.JSON()), 64)
	return f
}
