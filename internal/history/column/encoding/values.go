package encoding

import (
	"bytes"
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// One column of one stripe holds values of any kind, record after record:
//
//	scale  kinds  texts  numbers  chain lengths  chain starts  [flags]
//
// A kind is IsText, or one more than the least places that a number is formatted with.
// texts has a line for each value that is not stored as a number. If there are
// chains, each is one record's numbers: its start, and then differences from numbers.
const IsText = 0

// LongValue stands for the length of a value that has that many bytes or more.
const LongValue = 255

// MostText bounds the text that a block of columns may claim, and so the memory of its reader.
const MostText = 16 << 20

// A Cell is a value on its way into a column. If it is no decimal, digits is where its line starts in the block's texts.
type Cell struct {
	digits int64
	Key    int32 // the number of its record
	places int8
}

// NewCell returns the cell of a JSON value. One that is no number is appended to texts.
func NewCell(value []byte, texts *[]byte) Cell {
	d := parseDecimal(value)
	if d.places < 0 {
		d.digits = int64(len(*texts))
		*texts = append(append(*texts, value...), '\n')
	}
	return Cell{digits: d.digits, places: d.places}
}

type columnRoom struct {
	texts                                        []byte
	kinds, numbers, lengths, starts, differences []int64
}

var columnRooms = sync.Pool{New: func() any { return &columnRoom{} }}

// AppendColumn encodes cells, which are in the order of their records.
func AppendColumn(dst []byte, cells []Cell, blockTexts []byte) []byte {
	room := columnRooms.Get().(*columnRoom)
	defer columnRooms.Put(room)
	texts, kinds, numbers, lengths := room.texts[:0], Resized(room.kinds, len(cells)), room.numbers[:0], room.lengths[:0]
	clear(kinds)
	scale, leastPlaces, key := bestScale(cells), int8(0), int32(-1)
	for i, c := range cells {
		d := decimal{c.digits, c.places}
		if d.places < 0 {
			text := blockTexts[c.digits:]
			texts = append(texts, text[:bytes.IndexByte(text, '\n')+1]...)
			continue
		} else if !d.fits(scale) {
			texts = append(number.AppendDecimal(texts, d.digits, int(d.places), int(d.places)), '\n')
			continue
		}
		if !d.formatsWith(leastPlaces) {
			leastPlaces = d.places
		}
		if c.Key != key {
			key, lengths = c.Key, append(lengths, 0)
		}
		kinds[i], numbers = int64(leastPlaces)+1, append(numbers, d.digits*powers[scale-d.places])
		lengths[len(lengths)-1]++
	}
	dst = AppendTexts(AppendIntegers(append(dst, byte(scale)), kinds), texts, len(cells)-len(numbers))
	starts, differences := Chain(room.starts, room.differences, numbers, lengths)
	*room = columnRoom{texts, kinds, numbers, lengths, starts, differences}
	if estimate(numbers) <= estimate(differences)+estimate(lengths)+estimate(starts) {
		differences, lengths, starts = numbers, nil, nil
	}
	return AppendIntegers(AppendIntegers(AppendIntegers(dst, differences), lengths), starts)
}

func estimate(list []int64) float64 {
	_, size := bestCoding(list)
	return size
}

// bestScale lets a few long fractions be text, so that they do not widen all the other numbers.
func bestScale(cells []Cell) (scale int8) {
	var withPlaces [mostDigits + 1]int
	for _, d := range cells {
		if d.places >= 0 {
			withPlaces[d.places]++
		}
	}
	beyond := 0
	for scale = mostDigits; scale > 0; scale-- {
		beyond += withPlaces[scale]
		if beyond > len(cells)/32 {
			break
		}
	}
	return scale
}

// Chain cuts numbers into runs of the given lengths, and returns the start of each and its differences, in the memory given.
func Chain(starts, differences, numbers, lengths []int64) (_, _ []int64) {
	starts, differences = slices.Grow(starts[:0], len(lengths)), slices.Grow(differences[:0], len(numbers)-len(lengths))
	for _, length := range lengths {
		starts = append(starts, numbers[0])
		for i := range length - 1 {
			differences = append(differences, numbers[i+1]-numbers[i])
		}
		numbers = numbers[length:]
	}
	return starts, differences
}

// Unchain undoes chain, into the memory of dst. The lengths must add up.
func Unchain(dst, starts, differences, lengths []int64) []int64 {
	dst = Resized(dst, len(starts)+len(differences))
	numbers := dst
	for i, length := range lengths {
		n, chain := starts[i], numbers[1:length]
		numbers[0] = n
		for j, difference := range differences[:len(chain)] {
			n += difference
			chain[j] = n
		}
		numbers, differences = numbers[length:], differences[len(chain):]
	}
	return dst
}

// A Values reads one column of one stripe from its start to its end, and keeps its buffers for the next.
type Values struct {
	// A number is Numbers[i] × 10⁻ˢᶜᵃˡᵉ.
	Scale                int
	Kinds                []byte // of all values
	Numbers              []int64
	Texts                []byte // those not yet taken, a line each
	NextKind, NextNumber int
	Bitmap               []byte   // if its field is flagged
	Starts               []uint32 // of the values, after FormatAll

	unpacked []byte
}

// Load checks all that append and skip rely on, except that the column is long enough.
func (v *Values) Load(r *Reader, limit int, s *Scratch) {
	v.NextKind, v.NextNumber = 0, 0
	v.Scale = r.Count(mostDigits)
	v.Kinds = r.smallIntegers(v.Kinds, limit, s)
	v.Texts = r.Packed(&v.unpacked, MostText)
	v.Numbers = r.Integers(v.Numbers, len(v.Kinds), &s.Plane)
	s.Lengths = r.Integers(s.Lengths, len(v.Kinds), &s.Plane)
	s.Starts = r.Integers(s.Starts, len(s.Lengths), &s.Plane)
	if len(r.Rest) > 0 {
		v.Bitmap = r.Packed(&v.Bitmap, limit/8+1)
	}
	if len(s.Lengths) > 0 {
		v.unchain(r, s)
	}
	if texts := bytes.Count(v.Kinds, []byte{IsText}); len(v.Kinds)-texts != len(v.Numbers) || texts != bytes.Count(v.Texts, []byte("\n")) {
		r.Fail("a column's kinds do not match its values")
	}
}

func (v *Values) unchain(r *Reader, s *Scratch) {
	if len(s.Starts) != len(s.Lengths) || !AddsUpTo(s.Lengths, len(v.Numbers)+len(s.Starts)) {
		r.Fail("a column's chains do not match its numbers")
		return
	}
	v.Numbers, s.Spare = Unchain(s.Spare, s.Starts, v.Numbers, s.Lengths), v.Numbers
}

// Left returns how many values are yet to be taken.
func (v *Values) Left() int { return len(v.Kinds) - v.NextKind }

// Append appends the next value.
func (v *Values) Append(dst []byte) []byte {
	kind := v.Kinds[v.NextKind]
	v.NextKind++
	if kind == IsText {
		return append(dst, v.nextText()...)
	}
	v.NextNumber++
	return number.AppendDecimal(dst, v.Numbers[v.NextNumber-1], v.Scale, int(kind-1))
}

// Next takes the next value. One that is not stored as a number is appended to text, whose memory it then shares.
func (v *Values) Next(text *[]byte) value.Value {
	kind := v.Kinds[v.NextKind]
	v.NextKind++
	if kind == IsText {
		from := len(*text)
		*text = append(*text, v.nextText()...)
		return value.Of((*text)[from:])
	}
	v.NextNumber++
	return decimalOf(v.Numbers[v.NextNumber-1], v.Scale, kind)
}

// decimalOf drops the zeros that a number was not written with.
func decimalOf(digits int64, scale int, kind byte) value.Value {
	for scale >= int(kind) && digits%10 == 0 {
		digits, scale = digits/10, scale-1
	}
	return value.Decimal(digits, scale)
}

// AppendPoints is Next for a value at each of some times.
func (v *Values) AppendPoints(dst []flow.Point, times []stream.Time, text *[]byte) []flow.Point {
	if cap(dst)-len(dst) < len(times) {
		dst = slices.Grow(dst, len(dst)+len(times))
	}
	points := dst[len(dst):][:len(times)]
	if len(v.Texts) > 0 {
		for i, t := range times {
			points[i] = flow.Point{Time: t, Value: v.Next(text)}
		}
	} else {
		numbers, kinds, scale := v.Numbers[v.NextNumber:][:len(times)], v.Kinds[v.NextKind:][:len(times)], v.Scale
		for i, t := range times {
			points[i].Time, points[i].Value = t, decimalOf(numbers[i], scale, kinds[i])
		}
		v.Skip(len(times))
	}
	return dst[:len(dst)+len(times)]
}

// Skip passes over n values, or as many as are left.
func (v *Values) Skip(n int) {
	n = min(n, v.Left())
	for ; n > 0 && len(v.Texts) > 0; n-- {
		if v.Kinds[v.NextKind] == IsText {
			v.nextText()
		} else {
			v.NextNumber++
		}
		v.NextKind++
	}
	v.NextKind, v.NextNumber = v.NextKind+n, v.NextNumber+n
}

func (v *Values) nextText() []byte {
	end := bytes.IndexByte(v.Texts, '\n')
	text := v.Texts[:end]
	v.Texts = v.Texts[end+1:]
	return text
}

// FormatAll appends every value after a byte with its length. A long one has LongValue there, and a
// newline after it. FormatAll notes where each starts, and where the last ends.
func (v *Values) FormatAll(dst []byte) []byte {
	v.Starts = Resized(v.Starts, len(v.Kinds)+1)
	if len(v.Texts) == 0 && len(v.Kinds) > 0 {
		dst = appendDecimals(dst, v.Starts, v.Numbers, v.Kinds, v.Scale)
	} else {
		for i := range v.Kinds {
			from := len(dst)
			v.Starts[i], dst = uint32(from), v.Append(append(dst, 0))
			dst[from] = byte(min(len(dst)-from-1, LongValue))
			if dst[from] == LongValue {
				dst = append(dst, '\n')
			}
		}
	}
	v.Starts[len(v.Kinds)] = uint32(len(dst))
	return dst
}
