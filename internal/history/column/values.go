package column

import (
	"bytes"
)

// One column of one stripe holds values of any kind, record after record:
//
//	scale  kinds  texts  numbers  chain lengths  chain starts  [flags]
//
// A kind is isText, or one more than the least places that a number is spelled with.
// texts has a line for each value that is not stored as a number. If there are
// chains, each is one record's numbers: its start, and then differences from numbers.
const isText = 0

// A cell is a value on its way into a column. If it is no decimal, digits is its place among the block's texts.
type cell struct {
	digits int64
	key    int32
	places int8
}

func appendColumn(dst []byte, cells []cell, blockTexts [][]byte) []byte {
	scale := bestScale(cells)
	var texts []byte
	var lengths []int64
	numbers := make([]int64, 0, len(cells))
	kinds, leastPlaces, key := make([]int64, len(cells)), int8(0), int32(-1)
	for i, c := range cells {
		d := decimal{c.digits, c.places}
		if d.places < 0 {
			texts = append(append(texts, blockTexts[c.digits]...), '\n')
			continue
		} else if !d.fits(scale) {
			texts = append(appendDecimal(texts, d.digits, int(d.places), int(d.places)), '\n')
			continue
		}
		if !d.spelledWith(leastPlaces) {
			leastPlaces = d.places
		}
		if c.key != key {
			key, lengths = c.key, append(lengths, 0)
		}
		kinds[i], numbers = int64(leastPlaces)+1, append(numbers, d.digits*powers[scale-d.places])
		lengths[len(lengths)-1]++
	}
	dst = appendPacked(appendIntegers(append(dst, byte(scale)), kinds), texts)
	starts, differences := chain(numbers, lengths)
	if estimate(numbers) <= estimate(differences)+estimate(lengths)+estimate(starts) {
		differences, lengths, starts = numbers, nil, nil
	}
	return appendIntegers(appendIntegers(appendIntegers(dst, differences), lengths), starts)
}

func estimate(list []int64) float64 {
	_, size := bestCoding(list)
	return size
}

// bestScale lets a few long fractions be text, so that they do not widen all the other numbers.
func bestScale(cells []cell) (scale int8) {
	var withPlaces [mostDigits + 1]int
	for _, d := range cells {
		if d.places >= 0 {
			withPlaces[d.places]++
		}
	}
	beyond := 0
	for scale = mostDigits; scale > 0; scale-- {
		if beyond += withPlaces[scale]; beyond > len(cells)/32 {
			break
		}
	}
	return scale
}

func chain(numbers, lengths []int64) (starts, differences []int64) {
	differences = make([]int64, 0, len(numbers))
	for _, length := range lengths {
		starts = append(starts, numbers[0])
		for i := range length - 1 {
			differences = append(differences, numbers[i+1]-numbers[i])
		}
		numbers = numbers[length:]
	}
	return starts, differences
}

// unchain undoes chain, into the memory of dst. The lengths must add up.
func unchain(dst, starts, differences, lengths []int64) []int64 {
	dst = resized(dst, len(starts)+len(differences))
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

// A values reads one column of one stripe from its start to its end, and keeps its buffers for the next.
type values struct {
	scale                int
	kinds                []byte
	numbers              []int64
	texts, unpacked      []byte
	nextKind, nextNumber int
	bitmap               []byte   // if its field is flagged
	starts               []uint32 // of the values, after spellAll
}

// load checks all that append and skip rely on, except that the column is long enough.
func (v *values) load(r *reader, limit int, s *scratch) {
	v.nextKind, v.nextNumber = 0, 0
	v.scale = r.count(mostDigits)
	v.kinds = r.smallIntegers(v.kinds, limit, s)
	v.texts = r.packed(&v.unpacked, mostText)
	v.numbers = r.integers(v.numbers, len(v.kinds), &s.plane)
	s.lengths = r.integers(s.lengths, len(v.kinds), &s.plane)
	s.starts = r.integers(s.starts, len(s.lengths), &s.plane)
	if len(r.rest) > 0 {
		v.bitmap = r.packed(&v.bitmap, MostLines/8)
	}
	if len(s.lengths) > 0 {
		v.unchain(r, s)
	}
	if texts := bytes.Count(v.kinds, []byte{isText}); len(v.kinds)-texts != len(v.numbers) || texts != bytes.Count(v.texts, []byte("\n")) {
		r.fail("a column's kinds do not match its values")
	}
}

func (v *values) unchain(r *reader, s *scratch) {
	if len(s.starts) != len(s.lengths) || !addsUpTo(s.lengths, len(v.numbers)+len(s.starts)) {
		r.fail("a column's chains do not match its numbers")
		return
	}
	v.numbers, s.spare = unchain(s.spare, s.starts, v.numbers, s.lengths), v.numbers
}

func (v *values) done() bool { return v.nextKind >= len(v.kinds) }

// append appends the next value.
func (v *values) append(dst []byte) []byte {
	kind := v.kinds[v.nextKind]
	if v.nextKind++; kind == isText {
		return append(dst, v.nextText()...)
	}
	v.nextNumber++
	return appendDecimal(dst, v.numbers[v.nextNumber-1], v.scale, int(kind-1))
}

// appendNumber appends a value further on, without taking it. All up to it must be numbers.
func (v *values) appendNumber(dst []byte, ahead int) []byte {
	return appendDecimal(dst, v.numbers[v.nextNumber+ahead], v.scale, int(v.kinds[v.nextKind+ahead]-1))
}

// skipSome skips n values, or as many as there are.
func (v *values) skipSome(n int) {
	if n = min(n, len(v.kinds)-v.nextKind); len(v.texts) == 0 {
		v.nextKind, v.nextNumber = v.nextKind+n, v.nextNumber+n
		return
	}
	for range n {
		v.skip()
	}
}

func (v *values) skip() {
	if v.nextKind++; v.kinds[v.nextKind-1] == isText {
		v.nextText()
	} else {
		v.nextNumber++
	}
}

func (v *values) nextText() []byte {
	end := bytes.IndexByte(v.texts, '\n')
	text := v.texts[:end]
	v.texts = v.texts[end+1:]
	return text
}
