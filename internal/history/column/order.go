package column

import (
	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// The order of a block's lines is four lists of integers:
//
//	times  lines at each time  jumps  run lengths
//
// Keys are numbered as they first appear, so a snapshot mostly counts upwards. A run
// is such a stretch, and its jump leads from the end of the last run to its first key.
type order struct {
	times, counts, jumps, lengths []int64

	rest [][]int32 // for list: by key, the shapes of the lines to come
}

func appendOrder(dst []byte, lines []line) []byte {
	var o order
	next := int32(0)
	for i, l := range lines {
		if i == 0 || l.time != lines[i-1].time {
			o.times, o.counts = append(o.times, int64(l.time)), append(o.counts, 0)
		}
		if i == 0 || l.key != next {
			o.jumps, o.lengths = append(o.jumps, int64(l.key-next)), append(o.lengths, 0)
		}
		o.counts[len(o.counts)-1]++
		o.lengths[len(o.lengths)-1]++
		next = l.key + 1
	}
	for _, list := range [][]int64{o.times, o.counts, o.jumps, o.lengths} {
		dst = encoding.AppendIntegers(dst, list)
	}
	return dst
}

// read checks only the lengths of the lists. Whoever walks them checks the rest, which saves a pass.
func (o *order) read(r *encoding.Reader, lines int, plane *[]byte) {
	o.times = r.Integers(o.times, lines, plane)
	o.counts = r.Integers(o.counts, lines, plane)
	o.jumps = r.Integers(o.jumps, lines, plane)
	o.lengths = r.Integers(o.lengths, lines, plane)
	if len(o.times) != len(o.counts) || len(o.jumps) != len(o.lengths) {
		r.Fail("the lists of its order differ in length")
	}
}

var errBadOrder = encoding.Corrupt("its order does not match its keys")

// check verifies the whole order, except that each key has the right number of lines.
func (o *order) check(lines, keys int) error {
	if !encoding.AddsUpTo(o.counts, lines) || !encoding.AddsUpTo(o.lengths, lines) {
		return errBadOrder
	}
	for _, t := range o.times {
		if stream.Time(t) < stream.MinTime || stream.Time(t) > stream.MaxTime {
			return errBadOrder
		}
	}
	key := int64(0)
	for run, length := range o.lengths {
		if key += o.jumps[run]; key < 0 || key > int64(keys)-length {
			return errBadOrder
		}
		key += length
	}
	return nil
}

// list makes a row of each line, given how many each key has, and their shapes key by key.
func (o *order) list(rows []line, counts []int64, shapes []int32) error {
	if err := o.check(len(rows), len(counts)); err != nil {
		return err
	}
	o.rest = o.rest[:0]
	for _, count := range counts {
		o.rest, shapes = append(o.rest, shapes[:count]), shapes[count:]
	}
	n, key := 0, int64(0)
	for run, length := range o.lengths {
		key += o.jumps[run]
		for end := key + length; key < end; key, n = key+1, n+1 {
			if len(o.rest[key]) == 0 {
				return errBadOrder
			}
			rows[n], o.rest[key] = line{key: int32(key), shape: o.rest[key][0]}, o.rest[key][1:]
		}
	}
	n = 0
	for instant, count := range o.counts {
		for end := n + int(count); n < end; n++ {
			rows[n].time = stream.Time(o.times[instant])
		}
	}
	return nil
}

// countBefore returns how many lines are earlier than t, and adds up each key's in counts.
func (o *order) countBefore(t stream.Time, counts []int64) (lines int64, err error) {
	for i := 0; i < len(o.times) && stream.Time(o.times[i]) < t; i++ {
		lines += o.counts[i]
	}
	clear(counts)
	for run, k, rest := 0, int64(0), min(lines, MostLines); rest > 0; run++ {
		if run == len(o.jumps) {
			return 0, errBadOrder
		}
		k += o.jumps[run]
		for n := min(o.lengths[run], rest); n > 0; n, k, rest = n-1, k+1, rest-1 {
			if uint64(k) >= uint64(len(counts)) {
				return 0, errBadOrder
			}
			counts[k]++
		}
	}
	return lines, nil
}
