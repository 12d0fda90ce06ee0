package column

import (
	"math"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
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

// walkOrder is arrange by a walk through all the first lines. For short runs and few wanted keys, that beats a lineIndex by a fifth.
func (d *decoder) walkOrder(b *Batch, lines int64) error {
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
	d.waits, from = encoding.Resized(d.waits, len(d.next)), int64(len(d.next))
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

// sort makes rows of found lines whose gaps hold their moments. They are key by key, and so in order within each moment.
func (d *decoder) sort(b *Batch) {
	times := d.lineIndex.times
	d.places, b.rows = encoding.Resized(d.places, len(times)+1), encoding.Resized(b.rows, len(d.found))
	places := d.places
	clear(places)
	for _, f := range d.found {
		places[f.gap+1]++
	}
	for i := range times {
		places[i+1] += places[i]
	}
	for k, start := range d.next {
		for _, f := range d.found[start:d.ends[k]] {
			b.rows[places[f.gap]] = line{times[f.gap], int32(k), f.form, f.first}
			places[f.gap]++
		}
	}
}

// arrange makes rows of the found ones of the first lines, in their order. It takes the quicker of two ways.
func (d *decoder) arrange(b *Batch, lines int64) error {
	if !d.byKey && !isSweepable(len(d.order.jumps)+len(d.order.times), d.head.lines) {
		return d.walkOrder(b, lines)
	}
	if err := d.loadLineIndex(); err != nil {
		return err
	}
	for k, start := range d.next {
		if start == d.ends[k] {
			continue
		}
		moments, n := d.lineIndex.of(k), int32(-1)
		if int64(len(moments)) != d.counts[k] {
			return errBadOrder
		}
		for i := start; i < d.ends[k]; i++ {
			n += 1 + d.found[i].gap
			d.found[i].gap = moments[n]
		}
	}
	d.sort(b)
	return nil
}

func (d *decoder) loadLineIndex() error {
	if d.byKey {
		d.lineIndex.follow(&d.orderByKey, d.counts)
		return nil
	}
	return d.lineIndex.load(&d.order, d.counts, d.head.lines)
}
