package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// draw returns the nth value of a type. Numbers lie on both sides of zero.
func draw(of Type, n int) []byte {
	signed := int64(n/2) * int64(1-n%2*2)
	switch of {
	case Boolean:
		return []byte{byte(n % 2)}
	case Integer, Timestamp:
		return binary.LittleEndian.AppendUint64(nil, uint64(signed))
	case Double:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(float64(signed)/8))
	case Decimal:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(signed>>63)), uint64(signed))
	}
	return fmt.Append(nil, n)
}

func add(e *Encoder, of Type, plain []byte) int32 {
	switch of {
	case Boolean:
		return e.AddWord(int64(plain[0]))
	case Integer, Timestamp, Double:
		return e.AddWord(int64(binary.LittleEndian.Uint64(plain)))
	}
	return e.AddBytes(plain)
}

// The library's own reader is the judge, of the values and of the bounds that let a reader skip them.
func TestTheLibraryReadsEveryTypeAndEncodingBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	groups := []struct{ rows, distinct, nullsIn10 int }{{1, 1, 0}, {9, 1, 10}, {100, 3, 5}, {500, 1 << 30, 1}, {3000, 300, 0}, {3000, 1 << 30, 1}, {280_000, 66_000, 0}}
	for of := Text; of <= Decimal; of++ {
		column := Column{Name: "c", Type: of, Scale: 2}
		var file bytes.Buffer
		var e Encoder
		var want [][][]byte
		w := NewWriter(&file, []Column{column})
		for _, g := range groups {
			if g.rows > 3000 && of != Text { // that one is for codes of three bytes
				continue
			}
			e.Start(column)
			codes, values := make([]int32, g.rows), make([][]byte, g.rows)
			for i := range codes {
				codes[i] = Null
				if random.IntN(10) >= g.nullsIn10 {
					values[i] = draw(of, i*7919%g.distinct)
					codes[i] = add(&e, of, values[i])
				}
			}
			chunk, err := e.Encode(codes)
			must(t, err)
			must(t, w.WriteGroup([]Chunk{chunk}))
			want = append(want, values)
		}
		must(t, w.Close())
		read, err := parquet.OpenFile(bytes.NewReader(file.Bytes()), int64(file.Len()))
		must(t, err)
		for i, values := range want {
			checkGroup(t, read.RowGroups()[i], values)
		}
	}
}

func TestABoundOfZeroCoversBothZeros(t *testing.T) {
	for _, zero := range []int64{0, math.MinInt64} {
		var e Encoder
		e.Start(Column{Type: Double})
		chunk, err := e.Encode([]int32{e.AddWord(zero)})
		must(t, err)
		if s := chunk.meta.Statistics; binary.LittleEndian.Uint64(s.MinValue) != 1<<63 || binary.LittleEndian.Uint64(s.MaxValue) != 0 {
			t.Errorf("%x has the bounds %x and %x", zero, s.MinValue, s.MaxValue)
		}
	}
}

func checkGroup(t *testing.T, group parquet.RowGroup, want [][]byte) {
	got := make([]parquet.Row, len(want)+1)
	if n, err := group.Rows().ReadRows(got); n != len(want) || err != nil && !errors.Is(err, io.EOF) {
		t.Fatalf("read %d of %d rows: %v", n, len(want), err)
	}
	chunk := group.ColumnChunks()[0].(*parquet.FileColumnChunk)
	least, most, isBounded := chunk.Bounds()
	for i, plain := range want {
		v, kind := got[i][0], chunk.Type()
		if v.IsNull() != (plain == nil) || !bytes.Equal(v.Bytes(), plain) {
			t.Fatalf("%v: row %d of %d is %v, and not %x", kind, i, len(want), v, plain)
		}
		if plain != nil && (!isBounded || kind.Compare(v, least) < 0 || kind.Compare(v, most) > 0) {
			t.Fatalf("%v: %v is not between %v and %v", kind, v, least, most)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
