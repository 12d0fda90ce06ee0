package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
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

// statistics let a reader skip the chunk. Each distinct value is at one of the places. Long texts are not worth their room in the footer.
func (l *values) statistics(of Type, places []int32) (s format.Statistics) {
	const longest = 256
	if len(places) == 0 {
		return s
	}
	if least, most := l.bounds(of, places); len(least) > 0 && max(len(least), len(most)) <= longest {
		s.MinValue, s.MaxValue = bytes.Clone(least), bytes.Clone(most)
	}
	return s
}

func (l *values) bounds(of Type, places []int32) (least, most []byte) {
	plain := func(word int64) []byte { return (&values{words: []int64{word}}).appendPlain(nil, of, []int32{0}) }
	switch of {
	case Boolean, Integer, Timestamp:
		return plain(slices.Min(l.words)), plain(slices.Max(l.words))
	case Double:
		doubles := unsafecast.Slice[float64](l.words)
		// The format wants a bound of zero to cover both zeros.
		low, high := slices.Min(doubles), cmp.Or(slices.Max(doubles), 0)
		if low == 0 {
			low = math.Copysign(0, -1)
		}
		return plain(int64(math.Float64bits(low))), plain(int64(math.Float64bits(high)))
	}
	compare := bytes.Compare
	if of == Decimal {
		compare = func(a, b []byte) int { return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b)) }
	}
	least, most = l.at(places[0]), l.at(places[0])
	for _, place := range places {
		if v := l.at(place); compare(v, most) > 0 {
			most = v
		} else if compare(v, least) < 0 {
			least = v
		}
	}
	return least, most
}
