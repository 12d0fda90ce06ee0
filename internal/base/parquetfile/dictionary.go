package parquetfile

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
)

// A dictionary finds the distinct values of a list.
type dictionary struct {
	firsts []int32 // where the list first has each
	places []int32 // for each value of the list, its place in firsts
	index  []int32 // is probed linearly, and has such places plus one
}

var seed = maphash.MakeSeed()

// fill gives up, and returns false, once the distinct values take more than some bytes.
func (d *dictionary) fill(list *values, limit int64) bool {
	d.firsts, d.places = d.firsts[:0], slices.Grow(d.places[:0], list.len())[:list.len()]
	width := bits.Len(uint(min(int64(list.len()), limit/lengthSize+1))) + 1
	d.index = slices.Grow(d.index[:0], 1<<width)[:1<<width]
	clear(d.index)
	for i := range int32(len(d.places)) {
		at := list.hash(i) >> (64 - width)
		for d.index[at] != 0 && !list.equal(d.firsts[d.index[at]-1], i) {
			at = (at + 1) & (1<<width - 1)
		}
		if d.index[at] == 0 {
			d.firsts = append(d.firsts, i)
			d.index[at] = int32(len(d.firsts))
			limit -= list.sizeAt(d.firsts[len(d.firsts)-1:])
			if limit < 0 {
				return false
			}
		}
		d.places[i] = d.index[at] - 1
	}
	return true
}

func (l *values) hash(i int32) uint64 {
	if len(l.words) > 0 {
		return uint64(l.words[i]^l.words[i]>>32) * 0x9E3779B97F4A7C15
	}
	return maphash.Bytes(seed, l.at(i))
}

func (l *values) equal(i, j int32) bool {
	if len(l.words) > 0 {
		return l.words[i] == l.words[j]
	}
	return bytes.Equal(l.at(i), l.at(j))
}
