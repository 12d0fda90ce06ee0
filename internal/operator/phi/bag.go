package phi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A bag holds what UNIQUE and the percentiles need, which grows with the number of distinct values.
type bag struct {
	distinct map[string]struct{}
	stays    []stay
	sorted   int // how many stays there were after the last sort
}

// A stay is a value, and how long it held.
type stay struct {
	number number.Number
	length stream.Time
}

func (b *bag) addValue(v []byte) { b.addCanonical(string(value.Canonical(v))) }

func (b *bag) addCanonical(v string) {
	if b.distinct == nil {
		b.distinct = map[string]struct{}{}
	}
	b.distinct[v] = struct{}{}
}

func (b *bag) addStays(stays ...stay) {
	if b.stays = append(b.stays, stays...); len(b.stays) > 2*b.sorted+32 {
		b.sort()
	}
}

func (b *bag) addAll(other *bag) {
	for v := range other.distinct {
		b.addCanonical(v)
	}
	b.addStays(other.stays...)
}

// sort orders the stays by value, and makes one of those with the same value.
func (b *bag) sort() {
	if b.sorted == len(b.stays) {
		return
	}
	slices.SortFunc(b.stays, func(x, y stay) int { return x.number.Cmp(y.number) })
	kept := b.stays[:1]
	for _, s := range b.stays[1:] {
		if last := &kept[len(kept)-1]; last.number.Cmp(s.number) == 0 {
			last.length += s.length
		} else {
			kept = append(kept, s)
		}
	}
	b.stays, b.sorted = kept, len(kept)
}

// percentile returns the least value at or below which p percent of the total time was spent.
func (b *bag) percentile(p int, total stream.Time) (n number.Number) {
	b.sort()
	share := stream.Time(p)
	needed := total/100*share + (total%100*share+99)/100 // rounded up, and without overflow
	for i := 0; needed > 0; i++ {
		n, needed = b.stays[i].number, needed-b.stays[i].length
	}
	return n
}
