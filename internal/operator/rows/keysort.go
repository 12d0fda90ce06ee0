package rows

import (
	"math/bits"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
)

// A keySorter puts rows in key order. The same records are due again and again, so it
// numbers the live ones in that order now and then, and compares the keys of newer ones only.
type keySorter[S any] struct {
	// ranked has each row at its rank less 1.
	ranked []*Row[S]
	// missed counts the times since then that a row came again, and had no rank.
	missed int

	isDue []uint64 // a bit for each of ranked
	newer []*Row[S]
}

func (s *keySorter[S]) sort(due []*Row[S], order KeyOrder, live []*Row[S]) {
	if len(due) < 2 {
		return
	}
	if s.missed > 2*len(live) { // which has then cost more than ranking does
		s.rank(order, live)
	}
	known := due[:0]
	s.newer = s.newer[:0]
	for _, r := range due {
		if r.rank > 0 {
			known = append(known, r)
			continue
		}
		s.newer = append(s.newer, r)
		if r.isSettled {
			s.missed++
		}
	}
	s.sortByRank(known)
	sortByKey(s.newer, order)
	// Merge from the back, where the newer rows have left room.
	for i, r := range slices.Backward(s.newer) {
		before, _ := slices.BinarySearchFunc(known, r, compareRows)
		copy(due[before+i+1:], known[before:])
		due[before+i], known = r, known[:before]
	}
	clear(s.newer)
}

func (s *keySorter[S]) rank(order KeyOrder, live []*Row[S]) {
	for _, r := range s.ranked {
		r.rank = 0
	}
	s.ranked = slices.DeleteFunc(slices.Clone(live), func(r *Row[S]) bool { return r == nil })
	sortByKey(s.ranked, order)
	for i, r := range s.ranked {
		r.rank = int32(i + 1)
	}
	s.missed, s.isDue = 0, make([]uint64, len(s.ranked)/64+1)
}

func (s *keySorter[S]) sortByRank(rows []*Row[S]) {
	if len(rows) < len(s.isDue)/16 { // too few to pay for a walk through the bits
		slices.SortFunc(rows, func(a, b *Row[S]) int { return int(a.rank - b.rank) })
		return
	}
	for _, r := range rows {
		s.isDue[(r.rank-1)/64] |= 1 << ((r.rank - 1) % 64)
	}
	rows = rows[:0]
	for i, word := range s.isDue {
		for ; word != 0; word &= word - 1 {
			rows = append(rows, s.ranked[64*i+bits.TrailingZeros64(word)])
		}
	}
	clear(s.isDue)
}

func sortByKey[S any](rows []*Row[S], order KeyOrder) {
	if order == ByText {
		flow.SortByKey(rows, func(r *Row[S]) string { return r.Key })
	} else {
		slices.SortFunc(rows, compareRows)
	}
}

func compareRows[S any](a, b *Row[S]) int { return CompareKeys(a.Key, b.Key, a.parts, b.parts) }
