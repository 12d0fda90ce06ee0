package jsontext

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Skip returns the end of the value at text[i], in text that is valid and has no white space outside strings.
func Skip(text []byte, i int) int {
	switch text[i] {
	case '"':
		return skipString(text, i)
	case '{':
		return skipContainer(text, i, '{', '}')
	case '[':
		return skipContainer(text, i, '[', ']')
	}
	for i < len(text) && !endsScalar[text[i]] {
		i++
	}
	return i
}

var endsScalar = [256]bool{',': true, '}': true, ']': true}

// skipContainer leaps from one closing bracket to the next, since the library finds and counts bytes many at
// a time. Brackets of the other kind do not matter, and one is inside a string after an odd number of quotes.
func skipContainer(text []byte, i int, opener, closer byte) int {
	for depth, quotes := 0, 0; ; {
		end := i + bytes.IndexByte(text[i:], closer)
		if end-i < 24 { // too short to gain by that
			for ; i < end; i++ {
				switch c := text[i]; {
				case c == '"':
					quotes++
				case c == '\\':
					i++
				case c == opener && quotes%2 == 0:
					depth++
				}
			}
		}
		for i < end {
			stretch := text[i:end]
			n := bytes.IndexByte(stretch, opener)
			if n < 0 {
				quotes += countQuotes(stretch)
				break
			}
			quotes += countQuotes(stretch[:n])
			depth += 1 - quotes%2
			i += n + 1
		}
		depth -= 1 - quotes%2
		i = end + 1
		if depth == 0 {
			return i
		}
	}
}

// countQuotes leaves out those that are escaped.
func countQuotes(text []byte) int {
	if len(text) == 0 {
		return 0
	}
	n := bytes.Count(text, []byte{'"'})
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return n
		}
		if text[i+1] == '"' {
			n--
		}
		text = text[i+2:]
	}
}

func skipString(text []byte, i int) int {
	const short = 16 // such a string ends before a search for its end has paid for the call
	for at := i + 1; at < min(i+short, len(text)) && text[at] != '\\'; at++ {
		if text[at] == '"' {
			return at + 1
		}
	}
	for {
		i += 1 + bytes.IndexByte(text[i+1:], '"')
		backslashes := 0
		for text[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// skipOrdinary returns the first offset from i on whose byte is not ordinary. It tests eight at a time.
func skipOrdinary(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if marks := unordinary(binary.LittleEndian.Uint64(text[i:])); marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	// The last bytes are mostly ordinary too. Overlapping reads tell that without a loop.
	switch n := len(text); {
	case n >= 8 && unordinary(binary.LittleEndian.Uint64(text[n-8:])) == 0,
		n >= 4 && n < 8 && unordinary(uint64(binary.LittleEndian.Uint32(text))<<32|uint64(binary.LittleEndian.Uint32(text[n-4:]))) == 0:
		return max(i, n)
	}
	for i < len(text) && ordinary[text[i]] {
		i++
	}
	return i
}

// unordinary gives a byte its high bit if it has that already, is below a space, or is zero after an XOR.
func unordinary(word uint64) uint64 {
	return (word | (word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) & highs
}

// Index is bytes.Index, which is slow where the first byte is common, as a letter is in JSON.
// This passes over sixteen places at a time, unless one has the needle's first and last byte.
func Index(text, needle []byte) int {
	const step = 16
	from := 0
	for len(needle) > 0 && from+step+len(needle) <= len(text) {
		from += skipUnlike(text[from:], text[from+len(needle)-1:], needle[0], needle[len(needle)-1])
		if at := bytes.Index(text[from:min(from+step+len(needle), len(text))], needle); at >= 0 {
			return from + at
		}
		from = min(from+step, len(text))
	}
	if at := bytes.Index(text[from:], needle); at >= 0 {
		return from + at
	}
	return -1
}

// skipUnlike returns an offset before which a and b nowhere have x and y at the same place.
func skipUnlike(a, b []byte, x, y byte) (i int) {
	xs, ys := ones*uint64(x), ones*uint64(y)
	for a = a[:len(b)]; i <= len(a)-16; i += 16 {
		p, q := (*[16]byte)(a[i:i+16]), (*[16]byte)(b[i:i+16])
		low := (binary.LittleEndian.Uint64(p[:8]) ^ xs) | (binary.LittleEndian.Uint64(q[:8]) ^ ys)
		high := (binary.LittleEndian.Uint64(p[8:]) ^ xs) | (binary.LittleEndian.Uint64(q[8:]) ^ ys)
		if ((low-ones)&^low|(high-ones)&^high)&highs != 0 {
			break
		}
	}
	return i
}
