package value

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"unsafe"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/stream"
)

// MaxListed bounds the text whose members are worth putting in a list. A list is
// quickest for a short value, but can take thirty times the memory of a long one.
const MaxListed = 64 << 10

// Distinct is Children with each name once: in the place of its first field, and
// with the value of its last. Unlike Members, it suits a value of any size.
func Distinct(v []byte) iter.Seq2[stream.Step, []byte] {
	return func(yield func(stream.Step, []byte) bool) {
		switch {
		case KindOf(v) != Object:
			Children(v)(yield)
		case len(v) > MaxListed:
			yieldLongObject(v, yield)
		default:
			var list memberList
			for step, child := range Children(v) {
				list.put(step, child)
			}
			for _, member := range list.members {
				if !yield(member.Step, member.Value) {
					return
				}
			}
		}
	}
}

// Count returns how many values Children yields.
func Count(v []byte) (n int) {
	for range Children(v) {
		n++
	}
	return n
}

func yieldLongObject(v []byte, yield func(stream.Step, []byte) bool) {
	fields := make([]fieldAt, 0, Count(v))
	for i := 1; i < len(v); i++ {
		start, colon := i, jsontext.Skip(v, i)
		i = jsontext.Skip(v, colon+1)
		fields = append(fields, fieldAt{uint32(start), uint32(colon), uint32(i), bytes.IndexByte(v[start:colon], '\\') >= 0})
	}
	// For each name, its last field and the start of its first.
	type winner struct {
		place uint32
		last  int32
	}
	sortByName(v, fields)
	winners := make([]winner, 0, len(fields))
	for i, field := range fields {
		if i == 0 || compareNames(v, fields[i-1], field) != 0 {
			winners = append(winners, winner{place: field.start})
		}
		winners[len(winners)-1].last = int32(i)
	}
	slices.SortFunc(winners, func(a, b winner) int { return cmp.Compare(a.place, b.place) })
	for _, w := range winners {
		field := fields[w.last]
		name := field.name(v)
		if !yield(stream.Step{Field: unsafe.String(unsafe.SliceData(name), len(name))}, v[field.colon+1:field.end:field.end]) {
			return
		}
	}
}
