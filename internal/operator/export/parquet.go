package export

import (
	"context"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"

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
	var busy []*groupEncoder // in the order of their groups
	writeOldest := func() (*groupEncoder, error) {
		e := busy[0]
		busy = busy[1:]
		if err := <-e.done; err != nil {
			return nil, err
		}
		return e, file.WriteGroup(e.chunks)
	}
	err := t.groups.each(ctx, func(g *group) (err error) {
		e := &groupEncoder{schema: schema, columns: columns, done: make(chan error, 1)}
		if len(busy) == min(runtime.GOMAXPROCS(0), mostEncoders) {
			if e, err = writeOldest(); err != nil {
				return err
			}
		}
		e.group, *g = *g, e.group
		busy = append(busy, e)
		go func() { e.done <- e.encodeGroup() }()
		return nil
	})
	for err == nil && len(busy) > 0 {
		_, err = writeOldest()
	}
	if err != nil {
		return err
	}
	return file.Close("deltapipe.from", t.tracker.From.String(), "deltapipe.to", t.tracker.Now.String())
}

// mostEncoders bounds the memory, since each holds a group.
const mostEncoders = 4

// A groupEncoder makes the chunks of one group after another.
type groupEncoder struct {
	schema  []parquetfile.Column
	columns []*column
	group   group
	chunks  []parquetfile.Chunk
	done    chan error

	parquetfile.Encoder
	codes []int32
}

func (e *groupEncoder) encodeGroup() error {
	g := &e.group
	e.chunks = e.chunks[:0]
	for place, of := range e.schema {
		e.Start(of)
		switch place {
		case 0:
			e.codes = g.expand(g.keys, e.codes, e.addText)
		case 1:
			e.addTimes(g.from)
		case 2:
			e.addTimes(g.to)
		default:
			c := e.columns[place-len(ownColumns)]
			e.codes = g.expand(g.column(c.number), e.codes, e.adder(c))
		}
		chunk, err := e.Encode(e.codes)
		if err != nil {
			return err
		}
		e.chunks = append(e.chunks, chunk)
	}
	return nil
}

func (e *groupEncoder) addTimes(times []stream.Time) {
	e.codes = slices.Grow(e.codes[:0], len(times))[:len(times)]
	for i, t := range times {
		switch {
		case t == lasting:
			e.codes[i] = noValue
		case i > 0 && t == times[i-1]:
			e.codes[i] = e.codes[i-1]
		default:
			e.codes[i] = e.AddWord(int64(t))
		}
	}
}

// adder returns what adds a value of a column. The first pass saw that each fits the type.
func (e *groupEncoder) adder(c *column) func(value.Value) int32 {
	switch c.columnType() {
	case textType:
		return e.addText
	case booleanType:
		return e.addBoolean
	case integerType:
		return e.addInteger
	case doubleType:
		return func(v value.Value) int32 { return e.AddWord(int64(math.Float64bits(double(v)))) }
	case decimalType:
		return func(v value.Value) int32 { return e.AddBytes(c.decimal(v.JSON())) }
	}
	return func(v value.Value) int32 { return e.AddBytes(jsonText(v.JSON())) }
}

func (e *groupEncoder) addText(v value.Value) int32 { return e.AddBytes(jsontext.Unquote(v.JSON())) }

func (e *groupEncoder) addBoolean(v value.Value) int32 {
	if v.IsTrue() {
		return e.AddWord(1)
	}
	return e.AddWord(0)
}

func (e *groupEncoder) addInteger(v value.Value) int32 {
	n, _, isDecimal := v.Decimal()
	if !isDecimal {
		n, _ = strconv.ParseInt(string(v.JSON()), 10, 64)
	}
	return e.AddWord(n)
}

func double(v value.Value) float64 {
	if digits, scale, ok := shortDecimal(v); ok {
		return float64(digits) / math.Pow10(scale)
	}
	f, _ := strconv.ParseFloat(string(v.JSON()), 64)
	return f
}
