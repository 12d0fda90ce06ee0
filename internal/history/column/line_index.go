package column

import (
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
	// If they are few and long, as with snapshots, one list, covering, is kept up to date in a sweep over
	// the keys. An edge packs the key at which a moment starts or stops with that moment's number.
	swept    bool
	edges    []uint64
	covering []int32
}

func (t *lineIndex) load(o *order, counts []int64, lines int) error {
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
	if t.moments, t.times, t.swept = moments, times, isSweepable(len(moments), lines); t.swept {
		t.listEdges()
		return nil
	}
	return t.deal(counts, lines)
}

// isSweepable reports whether moments are so long that sweeping over them beats going through the lines.
func isSweepable(moments, lines int) bool { return 64*moments < lines }

// follow is load for an order by key. Each line is a moment of its own.
func (t *lineIndex) follow(y *orderByKey) {
	t.swept, t.times = false, encoding.Resized(t.times, len(y.lines))
	t.dealt, t.starts = append(t.dealt[:0], y.lines...), append(t.starts[:0], y.starts...)
	for i, n := range y.lines {
		t.times[n] = y.time(i)
	}
}

func (t *lineIndex) listEdges() {
	t.edges, t.covering = t.edges[:0], t.covering[:0]
	for number, m := range t.moments {
		t.edges = append(t.edges, uint64(m.firstKey)<<32|uint64(number), uint64(m.firstKey+m.keys)<<32|uint64(number))
	}
	slices.Sort(t.edges)
	slices.Reverse(t.edges)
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

// of returns the moments of a key's lines, which are valid until it is asked about a later key.
func (t *lineIndex) of(k int) []int32 {
	if !t.swept {
		return t.dealt[t.starts[k]:t.starts[k+1]]
	}
	for n := len(t.edges) - 1; n >= 0 && int(t.edges[n]>>32) <= k; t.edges, n = t.edges[:n], n-1 {
		if i, stops := slices.BinarySearch(t.covering, int32(t.edges[n])); stops {
			t.covering = slices.Delete(t.covering, i, i+1)
		} else {
			t.covering = slices.Insert(t.covering, i, int32(t.edges[n]))
		}
	}
	return t.covering
}
