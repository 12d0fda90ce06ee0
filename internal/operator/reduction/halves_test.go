package reduction

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

// Reads come first after many changes and then after few, so that both the search and the heaps answer.
func TestHalvesAgreeWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		h, items := newHalves(), make([]Item, 40+random.IntN(60))
		for _, changes := range []int{200, 50, 20, 1, 3, 1, 200, 1} {
			for range changes {
				seat, to := random.IntN(len(items)), Item{}
				if random.IntN(5) > 0 {
					to = Item{Number: number.Decimal(random.Int64N(30), random.IntN(2)), Kind: Numeric}
				}
				h.Change(seat, &items[seat], &to)
				items[seat] = to
			}
			var sorted []number.Number
			for _, it := range items {
				if it.Kind == Numeric {
					sorted = append(sorted, it.Number)
				}
			}
			slices.SortFunc(sorted, number.Number.Cmp)
			rank := 1 + random.IntN(len(sorted))
			at, next := h.around(rank)
			if at.Cmp(sorted[rank-1]) != 0 || rank < len(sorted) && next.Cmp(sorted[rank]) != 0 {
				t.Fatalf("rank %d of %v gives %v and %v", rank, sorted, at, next)
			}
		}
		if !h.isHeaped {
			t.Fatal("the heaps were never used")
		}
	}
}
