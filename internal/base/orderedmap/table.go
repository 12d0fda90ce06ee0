// Package orderedmap has a hash table for millions of keys that are mostly visited in the order
// in which they came. Unlike a map it keeps that order, and growing it moves no key or value.
package orderedmap

import (
	"hash/maphash"
	"iter"
	"math/bits"
)

// A Table holds a T for each key. A *T stays valid until its key is deleted.
// Even Get changes the table, so only one goroutine may use it. The zero value is empty.
type Table[T any] struct {
	pages []*[pageSize]slot[T]
	used  uint32   // slots, with the free ones
	free  []uint32 // their keys are empty
	// index is probed linearly. A cell is 0, or a key's hash above its slot's number plus one.
	index []uint64
	last  uint32 // the slot that was found last
	// No key is above highest, so one that is needs no search. Such keys enter the index only
	// when something is looked up there, which sorted input may never do. The slots from indexed on wait.
	highest string
	indexed uint32
}

const pageSize = 64

type slot[T any] struct {
	key   string
	value T
}

var seed = maphash.MakeSeed()

func hashOf(key string) uint64 { return maphash.String(seed, key) >> 32 }

func (t *Table[T]) slot(n uint32) *slot[T] { return &t.pages[n/pageSize][n%pageSize] }

// Len returns the number of keys.
func (t *Table[T]) Len() int { return int(t.used) - len(t.free) }

// Get returns a key's value, or nil.
func (t *Table[T]) Get(key string) *T {
	if t.used == 0 || key == "" {
		return nil
	}
	for n := t.last; n < min(t.last+2, t.used); n++ { // a right guess saves a miss of the processor's cache
		if s := t.slot(n); s.key == key {
			t.last = n
			return &s.value
		}
	}
	if key > t.highest {
		return nil
	}
	t.updateIndex()
	cell := t.index[t.probe(key, hashOf(key))]
	if cell == 0 {
		return nil
	}
	t.last = uint32(cell) - 1
	return &t.slot(t.last).value
}

// probe returns the place in the index that has a key, or else the empty one where it belongs.
func (t *Table[T]) probe(key string, hash uint64) uint64 {
	mask := uint64(len(t.index) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		if cell := t.index[i]; cell == 0 || cell>>32 == hash && t.slot(uint32(cell)-1).key == key {
			return i
		}
	}
}

// Add returns the value of a key, which must not be empty. That of a new key is zero.
func (t *Table[T]) Add(key string) (value *T, isNew bool) {
	if key > t.highest {
		t.highest = key
		if len(t.free) == 0 {
			t.last = t.vacancy()
			t.slot(t.last).key = key
			return &t.slot(t.last).value, true
		}
	}
	t.updateIndex()
	hash := hashOf(key)
	cell := &t.index[t.probe(key, hash)]
	if isNew = *cell == 0; isNew {
		n := t.vacancy()
		t.slot(n).key, *cell, t.indexed = key, hash<<32|uint64(n+1), t.used
	}
	t.last = uint32(*cell) - 1
	return &t.slot(t.last).value, isNew
}

func (t *Table[T]) vacancy() (n uint32) {
	if last := len(t.free) - 1; last >= 0 {
		n, t.free = t.free[last], t.free[:last]
		return n
	}
	if int(t.used) == len(t.pages)*pageSize {
		t.pages = append(t.pages, new([pageSize]slot[T]))
	}
	t.used++
	return t.used - 1
}

// updateIndex enters the slots that wait, and leaves room for one more.
func (t *Table[T]) updateIndex() {
	if 4*t.Len() >= 3*len(t.index) {
		old := t.index
		t.index = make([]uint64, max(16, 1<<bits.Len(uint(t.Len()*4/3+1))))
		for _, cell := range old {
			if cell != 0 {
				t.enter(cell)
			}
		}
	}
	for ; t.indexed < t.used; t.indexed++ {
		t.enter(hashOf(t.slot(t.indexed).key)<<32 | uint64(t.indexed+1))
	}
}

func (t *Table[T]) enter(cell uint64) {
	mask := uint64(len(t.index) - 1)
	i := cell >> 32 & mask
	for t.index[i] != 0 {
		i = (i + 1) & mask
	}
	t.index[i] = cell
}

// Delete removes a key, if it is there. A later key takes its place in the order.
func (t *Table[T]) Delete(key string) {
	if t.used == 0 {
		return
	}
	t.updateIndex()
	hole, mask := t.probe(key, hashOf(key)), uint64(len(t.index)-1)
	if t.index[hole] == 0 {
		return
	}
	n := uint32(t.index[hole]) - 1
	*t.slot(n), t.free = slot[T]{}, append(t.free, n)
	for i := (hole + 1) & mask; t.index[i] != 0; i = (i + 1) & mask {
		if home := t.index[i] >> 32; (i-home)&mask >= (i-hole)&mask { // its probe would stop at the hole
			t.index[hole], hole = t.index[i], i
		}
	}
	t.index[hole] = 0
}

// Clear removes every key, and keeps the memory.
func (t *Table[T]) Clear() {
	for _, page := range t.pages {
		clear(page[:])
	}
	clear(t.index)
	*t = Table[T]{pages: t.pages, index: t.index}
}

// All yields each key with its value.
func (t *Table[T]) All() iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		for n := range t.used {
			if s := t.slot(n); s.key != "" && !yield(s.key, &s.value) {
				return
			}
		}
	}
}
