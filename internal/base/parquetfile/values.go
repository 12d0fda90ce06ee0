package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

// values is a list of one column's values: words if its type has them, and else bytes.
type values struct {
	words []int64
	// Value i is bytes[starts[i]:starts[i+1]].
	bytes  []byte
	starts []uint32
}

func (l *values) len() int { return len(l.words) + len(l.starts) - 1 }

func (l *values) at(i int32) []byte { return l.bytes[l.starts[i]:l.starts[i+1]] }

// rises reports whether the list is words that never fall, and are not all the same. A dictionary would only number their runs.
func (l *values) rises() bool {
	return len(l.words) > 0 && l.words[0] < l.words[len(l.words)-1] && slices.IsSorted(l.words)
}

// lengthSize is what the plain encoding adds to a text.
const lengthSize = 4

// sizeAt returns about how many bytes the plain encoding takes for the values at some places.
func (l *values) sizeAt(places []int32) (size int64) {
	if len(l.words) > 0 {
		return 8 * int64(len(places))
	}
	for _, place := range places {
		size += int64(l.starts[place+1]-l.starts[place]) + lengthSize
	}
	return size
}

func (l *values) appendPlain(dst []byte, of Type, places []int32) []byte {
	switch of {
	case Boolean:
		start := len(dst)
		dst = append(dst, make([]byte, (len(places)+7)/8)...)
		for i, place := range places {
			dst[start+i/8] |= byte(l.words[place]) << (i % 8)
		}
	case Decimal:
		for _, place := range places {
			dst = append(dst, l.at(place)...)
		}
	case Text, JSON:
		for _, place := range places {
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(l.at(place)))), l.at(place)...)
		}
	default:
		for _, place := range places {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(l.words[place]))
		}
	}
	return dst
}

// statistics let a reader skip the chunk. Long texts are not worth their room in the footer.
func (l *values) statistics(of Type, places []int32) (s format.Statistics) {
	const longest = 256
	if len(places) == 0 {
		return s
	}
	compare := l.order(of)
	least, most := l.bound(of, slices.MinFunc(places, compare)), l.bound(of, slices.MaxFunc(places, compare))
	if len(least) == 0 || max(len(least), len(most)) > longest {
		return s
	}
	s.MinValue, s.MaxValue = bytes.Clone(least), bytes.Clone(most)
	if of == Double { // the format wants a bound of zero to cover both zeros
		if binary.LittleEndian.Uint64(least)<<1 == 0 {
			s.MinValue[7] = 0x80
		}
		if binary.LittleEndian.Uint64(most)<<1 == 0 {
			s.MaxValue[7] = 0
		}
	}
	return s
}

// bound is the plain encoding of one value, without a length.
func (l *values) bound(of Type, place int32) []byte {
	if len(l.words) == 0 {
		return l.at(place)
	}
	return l.appendPlain(nil, of, []int32{place})
}

// order returns what compares the values at two places.
func (l *values) order(of Type) func(i, j int32) int {
	switch of {
	case Text, JSON:
		return func(i, j int32) int { return bytes.Compare(l.at(i), l.at(j)) }
	case Decimal:
		return func(i, j int32) int {
			return cmp.Or(cmp.Compare(int8(l.at(i)[0]), int8(l.at(j)[0])), bytes.Compare(l.at(i), l.at(j)))
		}
	case Double:
		return func(i, j int32) int {
			return cmp.Compare(math.Float64frombits(uint64(l.words[i])), math.Float64frombits(uint64(l.words[j])))
		}
	}
	return func(i, j int32) int { return cmp.Compare(l.words[i], l.words[j]) }
}
