package column

import (
	"math"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// These turn the lines that were found, key by key, into a Batch's rows.

// list makes rows of the found lines, key by key.
func (d *decoder) list(b *Batch, t stream.Time) {
	for k, start := range d.next {
		for _, f := range d.found[start:d.ends[k]] {
			b.rows = append(b.rows, line{t, int32(k), f.form, f.first})
		}
	}
}

// arrange makes rows of the found ones of the first lines, in their order.
func (d *decoder) arrange(b *Batch, lines int64) error {
	if d.byKey {
		d.rhythm.spellOut(&d.order, d.counts)
	}
	from, to := d.awaitFirst()
	o, waits, rows := &d.order, d.waits, slices.Grow(b.rows, len(d.found))
	var start, first, instantEnd int64
	instant := -1
	for run := 0; start < lines && run < len(o.jumps); run++ {
		first += o.jumps[run]
		length := min(o.lengths[run], lines-start)
		for k, end := max(first, from), min(first+length, to); k < end; k++ {
			if waits[k]--; waits[k] >= 0 {
				continue
			}
			for ; start+k-first >= instantEnd && instant+1 < len(o.counts); instant++ {
				instantEnd += o.counts[instant+1]
			}
			if instant < 0 || stream.Time(o.times[instant]) < stream.MinTime || stream.Time(o.times[instant]) > stream.MaxTime {
				return errBadOrder
			}
			f := &d.found[d.next[k]]
			rows = append(rows, line{stream.Time(o.times[instant]), int32(k), f.form, f.first})
			d.next[k]++
			waits[k] = d.wait(int(k))
		}
		start, first = start+length, first+length
	}
	if b.rows = rows; len(rows) != len(d.found) {
		return errBadOrder
	}
	return nil
}

// awaitFirst sets the waits, and returns the range of keys outside which no line is wanted.
func (d *decoder) awaitFirst() (from, to int64) {
	d.waits, from = resized(d.waits, len(d.next)), int64(len(d.next))
	for k := range d.waits {
		if d.waits[k] = d.wait(k); d.next[k] < d.ends[k] {
			from, to = min(from, int64(k)), int64(k)+1
		}
	}
	return from, to
}

func (d *decoder) wait(k int) int32 {
	if d.next[k] == d.ends[k] {
		return math.MaxInt32
	}
	return d.found[d.next[k]].gap
}

// sort is arrange for the lines that takeJoining found. They are usually few, so sorting beats a walk through the whole order.
func (d *decoder) sort(b *Batch) {
	d.sorted, d.owners = slices.Grow(d.sorted[:0], len(d.found)), resized(d.owners, len(d.found))
	for k, start := range d.next {
		for i := start; i < d.ends[k]; i++ {
			d.sorted, d.owners[i] = append(d.sorted, uint64(d.found[i].gap)<<32|uint64(i)), int32(k)
		}
	}
	slices.Sort(d.sorted)
	b.rows = slices.Grow(b.rows, len(d.sorted))
	for _, pair := range d.sorted {
		f := d.found[uint32(pair)]
		b.rows = append(b.rows, line{d.timetable.times[f.gap], d.owners[uint32(pair)], f.form, f.first})
	}
}
