package column

import (
	"math/bits"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// A moment is successive lines that have one time and consecutive keys. Sorting lines by moment and then by key restores their order.
type moment struct{ firstKey, keys int32 }

// A lineIndex finds the moments of each key's lines, without going through the lines in their order.
type lineIndex struct {
	moments []moment
	times   []stream.Time // by moment

	// If the moments are many and short, each key gets a list. That of key k is dealt[starts[k]:starts[k+1]].
	dealt, starts []int32
	// If they are few, as with snapshots, a sweep over the keys keeps a bit for each moment that has the key under
	// way. An edge is a moment that starts or stops at a key. Those of key k are edges[starts[k]:starts[k+1]].
	swept    bool
	edges    []int32
	covering []uint64
	covered  int // how many bits are set
	reached  int // the first key whose edges are still to come
}

// load prepares for questions about some of the keys.
func (t *lineIndex) load(o *order, counts []int64, lines, asked int) error {
	if err := o.check(lines, len(counts)); err != nil {
		return err
	}
	most := min(lines, len(o.lengths)+len(o.counts))
	moments, times := slices.Grow(t.moments[:0], most), slices.Grow(t.times[:0], most)
	instant, key, inInstant := -1, int64(0), int64(0)
	for run, length := range o.lengths {
		for key += o.jumps[run]; length > 0; {
			if inInstant == 0 {
				instant++
				inInstant = o.counts[instant]
			}
			n := min(length, inInstant)
			moments, times = append(moments, moment{int32(key), int32(n)}), append(times, stream.Time(o.times[instant]))
			key, length, inInstant = key+n, length-n, inInstant-n
		}
	}
	t.moments, t.times = moments, times
	t.swept = 4*len(moments)+asked*(len(moments)/64) < lines
	if t.swept {
		t.listEdges(len(counts))
		return nil
	}
	return t.deal(counts, lines)
}

// follow is load for an order by key. Each line is a moment of its own.
func (t *lineIndex) follow(y *orderByKey) {
	t.swept, t.times = false, encoding.Resized(t.times, len(y.lines))
	t.dealt, t.starts = append(t.dealt[:0], y.lines...), append(t.starts[:0], y.starts...)
	for i, n := range y.lines {
		t.times[n] = y.time(i)
	}
}

func (t *lineIndex) listEdges(keys int) {
	t.edges, t.starts = encoding.Resized(t.edges, 2*len(t.moments)), encoding.Resized(t.starts, keys+3)
	t.covering, t.covered, t.reached = encoding.Resized(t.covering, len(t.moments)/64+1), 0, 0
	starts := t.starts
	clear(starts)
	clear(t.covering)
	for _, m := range t.moments {
		starts[m.firstKey+2]++
		starts[m.firstKey+m.keys+2]++
	}
	for k := 1; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	for number, m := range t.moments {
		for _, key := range [2]int32{m.firstKey, m.firstKey + m.keys} {
			t.edges[starts[key+1]] = int32(number)
			starts[key+1]++
		}
	}
}

func (t *lineIndex) deal(counts []int64, lines int) error {
	t.dealt, t.starts = encoding.Resized(t.dealt, lines), append(t.starts[:0], 0)
	sum := int32(0)
	for _, count := range counts {
		t.starts, sum = append(t.starts, sum), sum+int32(count)
	}
	dealt, next := t.dealt, t.starts[1:] // each ends up at the start of the following key
	for number, m := range t.moments {
		for k := m.firstKey; k < m.firstKey+m.keys; k++ {
			if int(next[k]) == len(dealt) {
				return errBadOrder
			}
			dealt[next[k]] = int32(number)
			next[k]++
		}
	}
	for k, count := range counts {
		if t.starts[k+1]-t.starts[k] != int32(count) {
			return errBadOrder
		}
	}
	return nil
}

// find sets the moments of some entries of key k, which has count lines from start on. The keys must come in order.
func (t *lineIndex) find(moments []int32, k int, count int64, entries []entry, start int32) error {
	if !t.swept {
		own := t.dealt[t.starts[k]:t.starts[k+1]]
		for i, e := range entries {
			moments[i] = own[e.place-start]
		}
		return nil
	}
	for _, number := range t.edges[t.starts[t.reached]:t.starts[k+1]] {
		word := &t.covering[number/64]
		*word ^= 1 << (number % 64)
		t.covered += 2*int(*word>>(number%64)&1) - 1
	}
	t.reached = k + 1
	if int64(t.covered) != count {
		return errBadOrder
	}
	word, rest, place := 0, t.covering[0], start // the lowest bit of rest is the moment of the line at place
	for i, e := range entries {
		for n := int32(bits.OnesCount64(rest)); place+n <= e.place; n = int32(bits.OnesCount64(rest)) {
			word++
			rest, place = t.covering[word], place+n
		}
		for ; place < e.place; place++ {
			rest &= rest - 1
		}
		moments[i] = int32(64*word + bits.TrailingZeros64(rest))
	}
	return nil
}
