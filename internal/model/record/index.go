package record

import (
	"iter"
	"maps"
	"unsafe"
)

// A reader hands out the same string for a key or a name each time, so small
// tables by a string's address save most of the hashing and comparing.

func hashAddress(s string) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.StringData(s)))) * 0x9E3779B97F4A7C15 >> 40
}

// identical reports whether two strings share their memory, and so are equal.
func identical(a, b string) bool {
	return len(a) == len(b) && unsafe.StringData(a) == unsafe.StringData(b)
}

// same is ==, without a call in the usual case.
func same(a, b string) bool { return identical(a, b) || a == b }

// An Index maps keys to an operator's own state, for operators that look one up
// on every line. The zero value is ready to use.
type Index[T any] struct {
	entries map[string]*indexEntry[T]
	recent  [1 << 14][2]*indexEntry[T]
	deleted int // entries that recent may still keep from the collector
}

type indexEntry[T any] struct {
	key   string // empty once deleted
	value T
}

// Get returns a key's state, or nil.
func (x *Index[T]) Get(key string) *T {
	pair := &x.recent[hashAddress(key)%uint64(len(x.recent))]
	for _, entry := range pair {
		if entry != nil && identical(entry.key, key) {
			return &entry.value
		}
	}
	entry := x.entries[key]
	if entry == nil {
		return nil
	}
	entry.key, pair[0], pair[1] = key, entry, pair[0]
	return &entry.value
}

// Put adds a key that has no state, and returns the state.
func (x *Index[T]) Put(key string, value T) *T {
	if x.entries == nil {
		x.entries = map[string]*indexEntry[T]{}
	}
	entry := &indexEntry[T]{key, value}
	x.entries[key] = entry
	return &entry.value
}

// Delete removes a key that has a state.
func (x *Index[T]) Delete(key string) {
	x.entries[key].key = ""
	delete(x.entries, key)
	if x.deleted++; x.deleted > 256+len(x.entries)/4 {
		x.deleted = 0
		clear(x.recent[:])
	}
}

// All yields every state, in no order.
func (x *Index[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for entry := range maps.Values(x.entries) {
			if !yield(&entry.value) {
				return
			}
		}
	}
}
