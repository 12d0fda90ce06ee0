package export

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/deltapipe/deltapipe/internal/base/parquetfile"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A group is some successive rows, and needs no other group to be read. A record gets a slot
// in it, with all its values at the slot's first row. Its later rows have only what changed.
type group struct {
	slots     []int32
	from, to  []stream.Time
	slotCount int32
	keys      changes
	columns   []changes // by number
}

// reset empties g. It lets go of much memory, since each column in turn may be the large one.
func (g *group) reset() {
	g.slots, g.from, g.to, g.slotCount = g.slots[:0], g.from[:0], g.to[:0], 0
	g.keys = changes{data: g.keys.data[:0]}
	kept := 0
	for i, c := range g.columns {
		g.columns[i] = changes{}
		if kept+cap(c.data) <= 2*groupBytes {
			g.columns[i].data = c.data[:0]
			kept += cap(c.data)
		}
	}
}

// column returns the changes of a column, which may have first appeared in a later group.
func (g *group) column(number int) changes {
	if number < len(g.columns) {
		return g.columns[number]
	}
	return changes{}
}

// writeTo spools the counts, and then the lists, each after its size.
func (g *group) writeTo(out io.Writer) error {
	lists := [][]byte{g.keys.data}
	for _, c := range g.columns {
		lists = append(lists, c.data)
	}
	sizes := []int32{int32(len(g.slots)), g.slotCount, int32(len(lists))}
	for _, list := range lists {
		sizes = append(sizes, int32(len(list)))
	}
	for _, list := range append([][]byte{asBytes(sizes), asBytes(g.slots), asBytes(g.from), asBytes(g.to)}, lists...) {
		if _, err := out.Write(list); err != nil {
			return err
		}
	}
	return nil
}

// readFrom undoes writeTo.
func (g *group) readFrom(in io.Reader) (err error) {
	g.reset()
	counts := readList[int32](in, nil, 3, &err)
	sizes := readList[int32](in, nil, counts[2], &err)
	g.slots, g.slotCount = readList(in, g.slots, counts[0], &err), counts[1]
	g.from, g.to = readList(in, g.from, counts[0], &err), readList(in, g.to, counts[0], &err)
	for i, size := range sizes {
		c := &g.keys
		if i > len(g.columns) {
			g.columns = append(g.columns, changes{})
		}
		if i > 0 {
			c = &g.columns[i-1]
		}
		c.data = readList(in, c.data, size, &err)
	}
	if err != nil {
		return fmt.Errorf("cannot read the spool in TMPDIR: %w", err)
	}
	return nil
}

// readList reads n items into the memory of list, unless an earlier read has failed.
func readList[T byte | int32 | stream.Time](in io.Reader, list []T, n int32, err *error) []T {
	list = slices.Grow(list[:0], int(n))[:n]
	if *err == nil {
		_, *err = io.ReadFull(in, asBytes(list))
	}
	return list
}

// asBytes is a list's own memory. The spool never leaves the process, so the order of the bytes does not matter.
func asBytes[T byte | int32 | stream.Time](list []T) []byte { return unsafecast.Slice[byte](list) }

// noValue is the code of a null cell.
const noValue = parquetfile.Null

// expand returns a code for each row of a column, in the memory of codes. It asks codeOf once for each change.
func (g *group) expand(c changes, codes []int32, codeOf func(value.Value) int32) []int32 {
	codes, held := slices.Grow(codes[:0], len(g.slots))[:len(g.slots)], slices.Repeat([]int32{noValue}, int(g.slotCount))
	row := 0
	for len(c.data) > 0 {
		gap, v := c.next()
		gather(codes[row:row+gap], held, g.slots[row:])
		row += gap
		held[g.slots[row]] = noValue
		if v.Kind() != value.Absent {
			held[g.slots[row]] = codeOf(v)
		}
	}
	gather(codes[row:], held, g.slots[row:])
	return codes
}

func gather(codes, held, slots []int32) {
	for i, slot := range slots[:len(codes)] {
		codes[i] = held[slot]
	}
}

// changes are the values that a column takes within a group. Each is three varints:
// the rows since the last change, and then a decimal's scale plus 1 and its digits,
// or else 0 and the size of the JSON text that follows. Null has no text.
type changes struct {
	data []byte
	row  int // of the last one
}

// add returns how many bytes it took.
func (c *changes) add(row int, v value.Value) int {
	data := binary.AppendUvarint(c.data, uint64(row-c.row))
	if digits, scale, isDecimal := v.Decimal(); isDecimal {
		data = binary.AppendVarint(binary.AppendUvarint(data, uint64(scale)+1), digits)
	} else if v.IsMissing() {
		data = append(data, 0, 0)
	} else {
		text := v.JSON()
		data = append(binary.AppendVarint(append(data, 0), int64(len(text))), text...)
	}
	size := len(data) - len(c.data)
	c.data, c.row = data, row
	return size
}

// next takes the first change.
func (c *changes) next() (gap int, v value.Value) {
	rows, i := binary.Uvarint(c.data)
	scale, j := binary.Uvarint(c.data[i:])
	n, k := binary.Varint(c.data[i+j:])
	c.data = c.data[i+j+k:]
	if scale > 0 {
		return int(rows), value.Decimal(n, int(scale-1))
	}
	v, c.data = value.Of(c.data[:n]), c.data[n:]
	return int(rows), v
}
