package column

import (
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
		dst = appendIntegers(dst, list)
	}
	return dst
}

// read leaves in jumps the first key of each run.
func (o *order) read(r *reader, lines, keys int, plane *[]byte) {
	o.times = r.integers(o.times, lines, plane)
	o.counts = r.integers(o.counts, lines, plane)
	o.jumps = r.integers(o.jumps, lines, plane)
	o.lengths = r.integers(o.lengths, lines, plane)
	if len(o.times) != len(o.counts) || len(o.jumps) != len(o.lengths) || !addsUpTo(o.counts, lines) || !addsUpTo(o.lengths, lines) {
		r.fail("its order does not have %d lines", lines)
		return
	}
	next := int64(0)
	for i, length := range o.lengths {
		first := next + o.jumps[i]
		if first < 0 || first > int64(keys)-length {
			r.fail("its order has a key that it does not list")
			return
		}
		o.jumps[i], next = first, first+length
	}
}

func addsUpTo(counts []int64, total int) bool {
	rest := int64(total)
	for _, n := range counts {
		if n < 1 || n > rest {
			return false
		}
		rest -= n
	}
	return rest == 0
}

// linesBefore returns how many lines are earlier than t.
func (o *order) linesBefore(t stream.Time) (lines int) {
	for i := 0; i < len(o.times) && stream.Time(o.times[i]) < t; i++ {
		lines += int(o.counts[i])
	}
	return lines
}

// countByKey returns how many of the first lines each key has.
func (o *order) countByKey(counts []int32, keys, lines int) []int32 {
	counts = resized(counts, keys+1)
	clear(counts)
	for i := 0; lines > 0; i++ { // a run is marked where it starts and stops
		length := min(int(o.lengths[i]), lines)
		counts[o.jumps[i]]++
		counts[int(o.jumps[i])+length]--
		lines -= length
	}
	for k := range keys {
		counts[k+1] += counts[k]
	}
	return counts[:keys]
}
