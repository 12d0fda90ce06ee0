package flow

import (
	"encoding/binary"
	"slices"
	"strings"
)

// SortByKey sorts items by their keys. For many it is several times quicker than comparing the strings.
func SortByKey[T any](items []T, key func(T) string) {
	compare := func(a, b T) int { return strings.Compare(key(a), key(b)) }
	if len(items) < manyKeys {
		slices.SortFunc(items, compare)
		return
	}
	if slices.IsSortedFunc(items, compare) {
		return
	}
	keys, order := make([]string, len(items)), make([]keyPart, 2*len(items))
	for i, item := range items {
		keys[i], order[i].item = key(item), i
	}
	sortFrom(0, keys, order[:len(items)], order[len(items):])
	unsorted := slices.Clone(items)
	for i := range items {
		items[i] = unsorted[order[i].item]
	}
}

const manyKeys = 64

// A keyPart is eight bytes of an item's key, the first one highest.
type keyPart struct {
	bytes uint64
	item  int
}

// sortFrom is a radix sort of items whose keys agree before an offset.
func sortFrom(offset int, keys []string, order, spare []keyPart) {
	longest := 0
	for i := range order {
		var part [8]byte
		key := keys[order[i].item]
		copy(part[:], key[min(offset, len(key)):])
		order[i].bytes, longest = binary.BigEndian.Uint64(part[:]), max(longest, len(key))
	}
	if len(order) < manyKeys || longest <= offset {
		slices.SortFunc(order, func(a, b keyPart) int { return strings.Compare(keys[a.item], keys[b.item]) })
		return
	}
	sortParts(order, spare[:len(order)])
	for len(order) > 0 {
		tied := 1
		for tied < len(order) && order[tied].bytes == order[0].bytes {
			tied++
		}
		if tied > 1 {
			sortFrom(offset+8, keys, order[:tied], spare)
		}
		order = order[tied:]
	}
}

func sortParts(order, spare []keyPart) {
	var differing uint64
	for _, part := range order {
		differing |= part.bytes ^ order[0].bytes
	}
	from, to := order, spare
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var places [257]int
		for _, part := range from {
			places[int(byte(part.bytes>>shift))+1]++
		}
		for i := range 256 {
			places[i+1] += places[i]
		}
		for _, part := range from {
			place := &places[byte(part.bytes>>shift)]
			to[*place] = part
			*place++
		}
		from, to = to, from
	}
	copy(order, from)
}
