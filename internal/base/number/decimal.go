package number

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
)

// AppendDecimal formats n × 10⁻ˢᶜᵃˡᵉ, and drops the zeros at its end that lie beyond leastPlaces.
// It writes whole words and then takes what it needs, since a loop over digits mispredicts its end.
func AppendDecimal(dst []byte, n int64, scale, leastPlaces int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	if uint64(n) >= 1e16 || scale >= 8 {
		return appendLongDecimal(dst, uint64(n), scale, leastPlaces)
	}
	dst = slices.Grow(dst, 32)
	room, end := (*[32]byte)(dst[len(dst):len(dst)+32]), 0
	low, lead := eightDigits(uint64(n)%1e8), 0
	if n >= 1e8 {
		high := eightDigits(uint64(n) / 1e8)
		zeros := bits.TrailingZeros64(high) / 8
		binary.LittleEndian.PutUint64(room[:], (high|asciiZeros)>>(8*zeros&63))
		end = 8 - zeros
	} else {
		lead = min(bits.TrailingZeros64(low)/8, 7-scale)
	}
	binary.LittleEndian.PutUint64(room[end&15:], (low|asciiZeros)>>(8*lead&63))
	end += 8 - lead - scale
	if scale > 0 {
		binary.LittleEndian.PutUint64(room[end&15:], (low|asciiZeros)>>(8*(8-scale)&63)<<8|'.')
		places := max(scale-bits.LeadingZeros64(low)/8, min(leastPlaces, scale))
		end += places + min(places, 1)
	}
	return dst[:len(dst)+end]
}

const asciiZeros = 0x3030303030303030

// eightDigits returns the digits of n, which is below 10⁸, as a byte each with the first one lowest.
func eightDigits(n uint64) uint64 {
	word := n/1e4 | n%1e4<<32
	hundreds := word * 10486 >> 20 & 0x0000007F0000007F
	word = hundreds | (word-100*hundreds)<<16
	tens := word * 103 >> 10 & 0x000F000F000F000F
	return tens | (word-10*tens)<<8
}

func appendLongDecimal(dst []byte, n uint64, scale, leastPlaces int) []byte {
	for ; scale > leastPlaces && n%10 == 0; scale-- {
		n /= 10
	}
	start := len(dst)
	dst = strconv.AppendUint(dst, n, 10)
	if scale == 0 {
		return dst
	}
	if zeros := scale + 1 - (len(dst) - start); zeros > 0 {
		dst = slices.Insert(dst, start, slices.Repeat([]byte{'0'}, zeros)...)
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}
