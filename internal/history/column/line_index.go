package column

import (
	"math/bits"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/column/encoding"
	"github.com/deltapipe/deltapipe/stream"
)

// An orderPiece is successive lines that have one time and consecutive keys.
type orderPiece struct{ firstKey, keys, instant int32 }

// A lineIndex finds the moments of each key's lines, without going through the lines in their order. A moment
// is a piece of the order or, if that will do, a whole instant. Sorting lines by moment and then by key restores their order.
type lineIndex struct {
	pieces []orderPiece
	times  []stream.Time // by moment

	// As a rule each key gets a list. That of key k is dealt[starts[k]:starts[k+1]].
	dealt, starts []int32
	// If most keys are in most instants, as with snapshots, a sweep over the keys keeps a bit for each instant that lacks
	// the key under way. An edge is an instant that starts or stops at a key. Those of key k are edges[starts[k]:starts[k+1]].
	swept   bool
	edges   []int32
	lacking []uint64
	reached int // the first key whose edges are still to come
}

// load prepares for questions about some of the keys of a checked order.
// If anyOrder is set, the records within an instant need not come in theirs.
func (t *lineIndex) load(o *order, counts []int64, lines, asked int, anyOrder bool) error {
	pieces := slices.Grow(t.pieces[:0], min(lines, len(o.lengths)+len(o.counts)))
	instant, key, inInstant, ascends := -1, int64(0), int64(0), true
	for run, length := range o.lengths {
		key += o.jumps[run]
		ascends = ascends && (inInstant == 0 || o.jumps[run] >= 0)
		for length > 0 {
			if inInstant == 0 {
				instant++
				inInstant = o.counts[instant]
			}
			n := min(length, inInstant)
			pieces = append(pieces, orderPiece{int32(key), int32(n), int32(instant)})
			key, length, inInstant = key+n, length-n, inInstant-n
		}
	}
	t.pieces, t.times = pieces, t.times[:0]
	t.swept = (ascends || anyOrder) && 4*len(pieces)+asked*len(o.times)/2 < lines && t.listEdges(counts, len(o.times))
	if t.swept {
		for _, at := range o.times {
			t.times = append(t.times, stream.Time(at))
		}
		return nil
	}
	t.times = encoding.Resized(t.times, len(pieces))
	for i, p := range pieces {
		t.times[i] = stream.Time(o.times[p.instant])
	}
	return t.deal(counts, lines)
}

// follow is load for an orderByKey. Each line is a moment of its own.
func (t *lineIndex) follow(y *orderByKey) {
	t.swept, t.times = false, encoding.Resized(t.times, len(y.lines))
	t.dealt, t.starts = append(t.dealt[:0], y.lines...), append(t.starts[:0], y.starts...)
	for i, n := range y.lines {
		t.times[n] = y.time(i)
	}
}

// listEdges reports whether the sweep finds all the lines of each key. It does not if a key is twice in an instant.
func (t *lineIndex) listEdges(counts []int64, instants int) bool {
	t.edges, t.starts = encoding.Resized(t.edges, 2*len(t.pieces)), encoding.Resized(t.starts, len(counts)+3)
	starts := t.starts
	clear(starts)
	for _, p := range t.pieces {
		starts[p.firstKey+2]++
		starts[p.firstKey+p.keys+2]++
	}
	for k := 1; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	for _, p := range t.pieces {
		for _, key := range [2]int32{p.firstKey, p.firstKey + p.keys} {
			t.edges[starts[key+1]] = p.instant
			starts[key+1]++
		}
	}
	t.rewind(instants)
	lines := int64(0)
	for k, count := range counts {
		lines += t.sweepTo(k)
		if lines != count {
			return false
		}
	}
	t.rewind(instants)
	return true
}

func (t *lineIndex) rewind(instants int) {
	t.lacking, t.reached = encoding.Resized(t.lacking, instants/64+1), 0
	for i := range t.lacking {
		t.lacking[i] = ^uint64(0)
	}
}

// sweepTo returns how many more lines key k has than the one that was reached before.
func (t *lineIndex) sweepTo(k int) (more int64) {
	for _, instant := range t.edges[t.starts[t.reached]:t.starts[k+1]] {
		word := &t.lacking[instant/64]
		more += 2*int64(*word>>(instant%64)&1) - 1
		*word ^= 1 << (instant % 64)
	}
	t.reached = k + 1
	return more
}

func (t *lineIndex) deal(counts []int64, lines int) error {
	t.dealt, t.starts = encoding.Resized(t.dealt, lines), append(t.starts[:0], 0)
	sum := int32(0)
	for _, count := range counts {
		t.starts, sum = append(t.starts, sum), sum+int32(count)
	}
	dealt, next := t.dealt, t.starts[1:] // each ends up at the start of the following key
	for number, p := range t.pieces {
		for k := p.firstKey; k < p.firstKey+p.keys; k++ {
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

// find sets the moments of some entries of key k, whose lines are in their stripe from start on. The keys must come in order.
func (t *lineIndex) find(moments []int32, k int, entries []entry, start int32) {
	if !t.swept {
		own := t.dealt[t.starts[k]:t.starts[k+1]]
		for i, e := range entries {
			moments[i] = own[e.place-start]
		}
		return
	}
	t.sweepTo(k)
	// A line's instant is its place among the key's lines, plus the instants before it that lack the key.
	done, shift := 0, -start
	for word, lacking := range t.lacking {
		for ; lacking != 0 && done < len(entries); lacking &= lacking - 1 {
			gap := int32(64*word + bits.TrailingZeros64(lacking))
			for ; done < len(entries) && entries[done].place+shift < gap; done++ {
				moments[done] = entries[done].place + shift
			}
			shift++
		}
	}
}
