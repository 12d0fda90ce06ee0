package encoding

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"sync"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

// mostDigits keeps a decimal, and the differences between decimals, well within an int64.
const mostDigits = 17

var powers = [mostDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17}

// A decimal is a JSON number without an exponent, as its digits and how many of them follow the point.
type decimal struct {
	digits int64
	places int8 // -1 for a value that is no such number
}

func parseDecimal(text []byte) decimal {
	other, negative := decimal{places: -1}, text[0] == '-'
	if negative {
		text = text[1:]
	}
	var d decimal
	for i, c := range text {
		switch {
		case c-'0' <= 9 && d.digits < powers[mostDigits-1]:
			d.digits = d.digits*10 + int64(c-'0')
		case c == '.' && len(text)-1-i <= mostDigits:
			d.places = int8(len(text) - 1 - i)
		default:
			return other
		}
	}
	if negative && d.digits == 0 {
		return other
	} else if negative {
		d.digits = -d.digits
	}
	return d
}

// fits reports whether d can be stored as a whole number of 10⁻ˢᶜᵃˡᵉ.
func (d decimal) fits(scale int8) bool {
	return 0 <= d.places && d.places <= scale && max(d.digits, -d.digits) < powers[mostDigits-(scale-d.places)]
}

// formatsWith reports whether number.AppendDecimal gives d's text when it keeps at least that many places.
func (d decimal) formatsWith(leastPlaces int8) bool {
	return leastPlaces == d.places || leastPlaces < d.places && d.digits%10 != 0
}

// appendDecimals is FormatAll for a column that has only numbers.
func appendDecimals(dst []byte, starts []uint32, numbers []int64, kinds []byte, scale int) []byte {
	if scale == 0 {
		return appendWholes(dst, starts, numbers)
	}
	// Levels take few values, so a short text is kept for the next number that is the same.
	var known [1 << 10]struct {
		number int64
		kind   byte
		text   [8]byte
	}
	kinds, starts = kinds[:len(numbers)], starts[:len(numbers)]
	for i, n := range numbers {
		slot, from := &known[uint64(n)%uint64(len(known))], len(dst)
		starts[i] = uint32(from)
		if slot.number == n && slot.kind == kinds[i] {
			dst = append(dst, slot.text[:]...)[:from+1+int(slot.text[0])]
			continue
		}
		dst = number.AppendDecimal(append(dst, 0), n, scale, int(kinds[i]-1))
		dst[from] = byte(len(dst) - from - 1)
		if len(dst)-from <= len(slot.text) {
			slot.number, slot.kind = n, kinds[i]
			copy(slot.text[:], dst[from:])
		}
	}
	return dst
}

// appendWholes is appendDecimals for integers, with no call and no branch on a number's length in its loop.
func appendWholes(dst []byte, starts []uint32, numbers []int64) []byte {
	const longest = 1 + len("-9223372036854775808")
	end, four := len(dst), fourDigits()
	dst = WithRoom(dst, end, len(numbers)*longest+32)
	for i, n := range numbers {
		starts[i] = uint32(end)
		if uint64(n) >= 1e16 {
			dst[end] = byte(len(strconv.AppendInt(dst[end+1:end+1], n, 10)))
			end += 1 + int(dst[end])
			continue
		}
		room, high, low := (*[32]byte)(dst[end:]), four.eight(uint32(uint64(n)/1e8)), four.eight(uint32(uint64(n)%1e8))
		highZeros := bits.TrailingZeros64(high) / 8
		lowZeros := bits.TrailingZeros64(low|1<<56) / 8 * (highZeros / 8)
		binary.LittleEndian.PutUint64(room[1:], (high|asciiZeros)>>(8*highZeros&63))
		binary.LittleEndian.PutUint64(room[(9-highZeros)&15:], (low|asciiZeros)>>(8*lowZeros&63))
		room[0] = byte(16 - highZeros - lowZeros)
		end += 17 - highZeros - lowZeros
	}
	return dst[:end]
}

// A digitTable has the digits of the numbers below 10⁴, as a byte each with the first one lowest.
type digitTable [1e4]uint32

var fourDigits = sync.OnceValue(func() *digitTable {
	var table digitTable
	for n := range table {
		table[n] = uint32(n/1000 | n/100%10<<8 | n/10%10<<16 | n%10<<24)
	}
	return &table
})

func (t *digitTable) eight(n uint32) uint64 { return uint64(t[n/1e4]) | uint64(t[n%1e4])<<32 }

const asciiZeros = 0x3030303030303030
