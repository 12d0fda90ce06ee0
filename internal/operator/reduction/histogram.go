package reduction

import (
	"math/bits"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A histogram holds the time that a path spent at each number. Its own hash table is five times as fast as a map.
type histogram struct {
	bins []bin
	// index holds places in bins, from 1, or 0 where it is free. It is empty once the bins have been sorted.
	index []int32
}

// Two bins may have one number, in different spellings.
type bin struct {
	number number.Number
	length stream.Time
}

func (h *histogram) isBag() {}

func (h *histogram) Add(run *Run) {
	for i := range run.Stays {
		if stay := &run.Stays[i]; stay.Kind == Numeric {
			h.add(stay.Number, stay.Length)
		}
	}
}

func (h *histogram) Merge(later Tally) {
	for _, b := range later.(*histogram).bins {
		h.add(b.number, b.length)
	}
}

func (h *histogram) Reset() { h.bins, h.index = h.bins[:0], h.index[:0] }

func (h *histogram) add(n number.Number, length stream.Time) {
	if len(h.index) <= 2*len(h.bins) {
		h.reindex()
	}
	slot := h.find(n)
	if *slot == 0 {
		h.bins = append(h.bins, bin{number: n})
		*slot = int32(len(h.bins))
	}
	h.bins[*slot-1].length += length
}

func (h *histogram) find(n number.Number) *int32 {
	for i := n.Hash(); ; i++ {
		slot := &h.index[i&(len(h.index)-1)]
		if *slot == 0 || h.bins[*slot-1].number == n {
			return slot
		}
	}
}

func (h *histogram) reindex() {
	size := 4 << bits.Len(uint(len(h.bins)))
	h.index = slices.Grow(h.index[:0], size)[:size]
	clear(h.index)
	for i, b := range h.bins {
		*h.find(b.number) = int32(i + 1)
	}
}

// percentile returns the least number at or below which p percent of the time was spent.
func (h *histogram) percentile(p int64) value.Value {
	if len(h.index) > 0 {
		slices.SortFunc(h.bins, func(a, b bin) int { return a.number.Cmp(b.number) })
		h.index = h.index[:0]
	}
	var total stream.Time
	for _, b := range h.bins {
		total += b.length
	}
	needed := stream.Time(rank(int64(total), p))
	for _, b := range h.bins {
		needed -= b.length
		if needed <= 0 {
			return value.FromNumber(b.number)
		}
	}
	return value.Value{}
}
