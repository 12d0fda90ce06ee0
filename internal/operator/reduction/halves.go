package reduction

import (
	"math/rand/v2"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/flow"
)

// halves finds the number of a given rank. While it is read seldom, it searches them all each time. From when
// that no longer pays, it keeps those up to the rank in one heap, and the others in another.
type halves struct {
	count int

	loose   flow.ByID[looseNumber] // by seat
	changes int                    // since the last search

	isHeaped  bool
	low, high heap
}

type looseNumber struct {
	number.Number
	isSet bool
}

func newHalves() *halves {
	return &halves{low: heap{order: greatestFirst}, high: heap{order: leastFirst}}
}

func (h *halves) Change(seat int, from, to *Item) {
	if from.Kind == Numeric {
		h.count--
	}
	if to.Kind == Numeric {
		h.count++
	}
	if !h.isHeaped {
		*h.loose.At(flow.ID(seat)) = looseNumber{to.Number, to.Kind == Numeric}
		h.changes++
		return
	}
	own, other := &h.low, &h.high
	if other.has(seat) {
		own, other = other, own
	}
	switch {
	case to.Kind != Numeric:
		own.remove(seat)
	case len(other.seats) == 0 || other.order.compare(to, other.first()) <= 0:
		own.set(seat, to)
	default:
		own.remove(seat)
		other.set(seat, to)
	}
}

// around returns the number with a rank from 1 to count, and the next one, if there is any.
func (h *halves) around(rank int) (at, next number.Number) {
	const searchPerChange = 8
	if !h.isHeaped && len(h.loose) <= searchPerChange*h.changes {
		h.changes = 0
		return h.search(rank)
	}
	for seat, n := range h.loose {
		if n.isSet {
			h.high.set(seat, &Item{Number: n.Number, Kind: Numeric})
		}
	}
	h.isHeaped, h.loose = true, nil
	for len(h.low.seats) > rank {
		h.low.moveFirst(&h.high)
	}
	for len(h.low.seats) < rank {
		h.high.moveFirst(&h.low)
	}
	if rank < h.count {
		next = h.high.first().Number
	}
	return h.low.first().Number, next
}

// search is quickselect.
func (h *halves) search(rank int) (at, next number.Number) {
	numbers := make([]number.Number, 0, h.count)
	for _, n := range h.loose {
		if n.isSet {
			numbers = append(numbers, n.Number)
		}
	}
	for {
		pivot := numbers[rand.IntN(len(numbers))]
		below, above := partition(numbers, pivot)
		switch {
		case rank <= below:
			numbers, next = numbers[:below], pivot
		case rank > above:
			numbers, rank = numbers[above:], rank-above
		case rank < above:
			return pivot, pivot
		case above < len(numbers):
			return pivot, slices.MinFunc(numbers[above:], number.Number.Cmp)
		default:
			return pivot, next
		}
	}
}

// partition puts the numbers that equal the pivot from one place up to another, between the lesser and the greater.
func partition(numbers []number.Number, pivot number.Number) (from, to int) {
	to = len(numbers)
	for i := 0; i < to; {
		switch numbers[i].Cmp(pivot) {
		case -1:
			numbers[i], numbers[from] = numbers[from], numbers[i]
			from++
			i++
		case 1:
			to--
			numbers[i], numbers[to] = numbers[to], numbers[i]
		default:
			i++
		}
	}
	return from, to
}
