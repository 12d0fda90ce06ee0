package column

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/orderedmap"
	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

const (
	// stripeLines is about how many lines a reader must walk for one record.
	stripeLines = 16 << 10
	// leastOwnValues is how many values a name needs to get a column to itself.
	leastOwnValues = 48
)

// An Encoder makes blocks, and keeps its memory for the next. The zero value is ready to use.
type Encoder struct {
	decoder    stream.Decoder
	text       []byte
	isParsed   bool // all of text is in the tables
	head       head
	lines      []line
	values     []encoding.Cell
	texts      []byte
	keyText    []byte
	keyLengths []int64
	keyNumbers orderedmap.Table[int32]
	// uses counts the values of each field, and wholes marks the fields of whole records.
	uses   []int
	wholes []bool
	// masks has, for each shape, the flags that can stand for it.
	flags []int64
	masks []uint16

	// The lines of key k are grouped[starts[k]:starts[k+1]], in their order.
	grouped []line
	starts  []int
	columns [mostColumns][]encoding.Cell // of one stripe
	counts  []int64

	check     Batch
	formatted []byte
}

// A line refers to the tables. Its values follow each other from first on.
type line struct {
	time              stream.Time
	key, shape, first int32
}

// Encode returns the block for some whole lines.
func (e *Encoder) Encode(text []byte) []byte {
	_ = e.Parse(text, func(*stream.Event) {}) // a bad line is stored as it is
	return e.Block()
}

// Block is the second half of Encode. It reads the columns back first, and stores the lines as they are unless that gives the same bytes.
func (e *Encoder) Block() []byte {
	if e.isParsed {
		if block := e.block(); e.readsBackAs(block, e.text) {
			return block
		}
	}
	return frame(Lines, encoding.AppendPacked(nil, e.text), nil)
}

func (e *Encoder) readsBackAs(block, text []byte) bool {
	if e.check.Decode(bytes.NewReader(block), Selection{Ticks: true, AsText: true}) != nil {
		return false
	}
	for !e.check.Done() {
		e.formatted = e.check.AppendLines(e.formatted[:0], stream.MaxTime+1)
		if !bytes.HasPrefix(text, e.formatted) {
			return false
		}
		text = text[len(e.formatted):]
	}
	return len(text) == 0
}

// byUse returns the numbers of a table's entries, the most used first.
func byUse(uses []int) []int {
	numbers := make([]int, len(uses))
	for i := range numbers {
		numbers[i] = i
	}
	slices.SortStableFunc(numbers, func(a, b int) int { return cmp.Compare(uses[b], uses[a]) })
	return numbers
}

func (e *Encoder) assignColumns() {
	e.head.columns = firstOwnColumn
	for _, number := range byUse(e.uses) {
		switch f := &e.head.fields[number]; {
		case e.uses[number] >= leastOwnValues && e.head.columns < mostColumns:
			f.column = e.head.columns
			e.head.columns++
		case e.wholes[number]:
			f.column = rareWholes
		default:
			f.column = rareUpdates
		}
	}
}

// sortShapes gives the common shapes the numbers that fit in one byte.
func (e *Encoder) sortShapes() {
	uses := make([]int, len(e.head.shapes))
	for _, l := range e.lines {
		uses[l.shape]++
	}
	sorted, places := make([]shape, len(uses)), make([]int32, len(uses))
	for place, number := range byUse(uses) {
		sorted[place], places[number] = e.head.shapes[number], int32(place)
	}
	for i := range e.lines {
		e.lines[i].shape = places[e.lines[i].shape]
	}
	e.head.shapes = sorted
}

func (e *Encoder) block() []byte {
	e.assignColumns()
	e.sortShapes()
	e.flags, e.masks = e.chooseFlags(), e.masks[:0]
	for _, s := range e.head.shapes {
		e.masks = append(e.masks, maskOf(s, e.flags))
	}
	e.groupByKey()
	parts, order := [][]byte{keysPart: e.appendKeys(nil), orderPart: nil}, make(chan []byte, 1)
	go func() { order <- smallerOrder(e.lines, e.starts) }()
	for from, to := 0, 1; to <= len(e.keyLengths); to++ {
		if e.starts[to]-e.starts[from] >= stripeLines || to == len(e.keyLengths) {
			parts = e.appendStripe(parts, e.grouped[e.starts[from]:e.starts[to]])
			e.head.stripes, from = append(e.head.stripes, to-from), to
		}
	}
	parts[orderPart] = <-order
	return frame(Columns, encoding.AppendPacked(nil, e.head.encode(parts)), parts)
}

func smallerOrder(lines []line, starts []int) []byte {
	byLine := appendOrder(nil, lines)
	if isCostly(len(byLine), len(lines)) {
		if byKey := appendOrderByKey(lines, starts); byKey != nil && len(byKey) < len(byLine)/2 { // it is slower to read
			return byKey
		}
	}
	return byLine
}

func (e *Encoder) groupByKey() {
	starts := encoding.Resized(e.starts, len(e.keyLengths)+2)
	clear(starts)
	for _, l := range e.lines {
		starts[l.key+2]++
	}
	for k := range e.keyLengths {
		starts[k+2] += starts[k+1]
	}
	e.grouped, e.starts = encoding.Resized(e.grouped, len(e.lines)), starts
	for _, l := range e.lines {
		e.grouped[starts[l.key+1]] = l
		starts[l.key+1]++
	}
}

func (e *Encoder) appendStripe(parts [][]byte, lines []line) [][]byte {
	columns := e.columns[:e.head.columns]
	for _, l := range lines {
		next := l.first
		for _, number := range e.head.shapes[l.shape].fields {
			if f := &e.head.fields[number]; f.role != unsetRole {
				e.values[next].Key = l.key
				columns[f.column] = append(columns[f.column], e.values[next])
				next++
			}
		}
	}
	shapes := len(parts)
	parts = append(parts, make([][]byte, 1+len(columns))...)
	var columnsDone sync.WaitGroup
	for i, cells := range columns {
		if columns[i] = cells[:0]; len(cells) > 0 {
			columnsDone.Go(func() { parts[shapes+1+i] = encoding.AppendColumn(nil, cells, e.texts) })
		}
	}
	parts[shapes] = appendShapes(nil, lines)
	columnsDone.Wait()
	if size := len(parts[shapes]); isCostly(size, len(lines)) {
		// A little more room is worth it, since most readers then need far less.
		if flagged, bitmaps, total := e.flagged(lines); flagged != nil && total < size+size/4 {
			parts[shapes] = flagged
			for i, number := range e.flags {
				column := &parts[shapes+1+e.head.fields[number].column]
				*column = append(*column, bitmaps[i]...)
			}
		}
	}
	return parts
}

// isCostly reports whether a part takes so much for each line that another way to store it is worth trying.
func isCostly(size, lines int) bool { return size > lines/4 && lines >= leastOwnValues }

func (e *Encoder) appendKeys(dst []byte) []byte {
	e.counts = encoding.Resized(e.counts, len(e.keyLengths))
	for k := range e.counts {
		e.counts[k] = int64(e.starts[k+1] - e.starts[k])
	}
	return encoding.AppendTexts(encoding.AppendIntegers(encoding.AppendIntegers(dst, e.counts), e.keyLengths), e.keyText, len(e.counts))
}

// doubled makes room for one more. append alone grows a long slice by a quarter, which leaves four times the garbage.
func doubled[T any](s []T) []T {
	if len(s) < cap(s) {
		return s
	}
	return slices.Grow(s, len(s))
}
