package number

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
)

// Float returns the shortest decimal that reads back as f. ok is false for
// NaN and the infinities.
func Float(f float64) (n Number, ok bool) {
	if n, ok = shortest(f); ok || math.IsNaN(f) || math.IsInf(f, 0) {
		return n, ok
	}
	var scratch [32]byte
	return fromScientific(strconv.AppendFloat(scratch[:0], f, 'e', -1, 64)), true
}

// shortest is Float for sizes from 1e-9 to 1e13, without the way through text, which is most of the cost of
// a division. There the interval of the decimals that read back as f can be worked out exactly in 128 bits.
func shortest(f float64) (_ Number, ok bool) {
	if size := math.Abs(f); !(1e-9 <= size && size <= 1e13) {
		return Number{}, false
	}
	raw := math.Float64bits(f)
	power := int(raw>>52&0x7ff) - 1023
	scale := 17 - power*1233>>12 // f × 10^scale has 18 or 19 digits, since log10(2) is about 1233/4096
	quarters, below := (raw&(1<<52-1)|1<<52)<<2, uint64(2)
	if quarters == 1<<54 { // the float before a power of two is half as far away
		below = 1
	}
	fives := uint64(powers[scale/2]>>(scale/2)) * uint64(powers[scale-scale/2]>>(scale-scale/2))
	scaled := func(quarters uint64) uint64 {
		high, low := bits.Mul64(quarters, fives)
		shift := uint(54 - power - scale)
		return high<<(64-shift) | low>>shift
	}
	low, high, dropped := scaled(quarters-below), scaled(quarters+2), 0
	for high/1e4 > low/1e4 {
		low, high, dropped = low/1e4, high/1e4, dropped+4
	}
	for high/10 > low/10 {
		low, high, dropped = low/10, high/10, dropped+1
	}
	unit := uint64(powers[dropped])
	middle := scaled(quarters) + unit/2
	digits := int64(min(max(middle/unit, low+1), high))
	if f < 0 {
		digits = -digits
	}
	return Number{small: digits, exponent: dropped - scale}, middle%unit != 0 // strconv settles a tie
}

// fromScientific reads a float of 53 bits in Go's format 'e', such as -1.25e-07. Its exponent may be beyond what Parse takes.
func fromScientific(text []byte) (n Number) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	mark := bytes.LastIndexByte(text, 'e')
	n.small = int64(text[0] - '0')
	for _, digit := range text[min(2, mark):mark] {
		n.small = n.small*10 + int64(digit-'0')
	}
	for _, digit := range text[mark+2:] {
		n.exponent = n.exponent*10 + int(digit-'0')
	}
	if text[mark+1] == '-' {
		n.exponent = -n.exponent
	}
	n.exponent -= max(0, mark-2)
	if negative {
		n.small = -n.small
	}
	return n
}
