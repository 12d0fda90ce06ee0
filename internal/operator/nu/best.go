package nu

import "slices"

// A best keeps the first few items of an order, in memory for twice that many. Of equal ones, the earlier wins.
type best[T any] struct {
	most    int
	compare func(a, b T) int

	items []T
	// isFull is set once the first of the items are most sorted ones.
	isFull bool
}

// wants reports whether adding an item could make a difference.
func (b *best[T]) wants(item T) bool {
	return b.most > 0 && (!b.isFull || b.compare(item, b.worst()) < 0)
}

// worst returns the item to beat, once it is full.
func (b *best[T]) worst() T { return b.items[b.most-1] }

func (b *best[T]) add(item T) {
	b.items = append(b.items, item)
	if len(b.items)/2 > b.most {
		b.items, b.isFull = b.sorted(), true
	}
}

func (b *best[T]) sorted() []T {
	slices.SortStableFunc(b.items, b.compare)
	return b.items[:min(len(b.items), b.most)]
}
