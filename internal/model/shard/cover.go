package shard

import (
	"cmp"
	"slices"
)

// A bound is a fraction of the hash's range. Shard I/N runs from (I-1)/N to
// I/N, so shards of different counts can fit together.
type bound struct{ above, below int }

func (s Shard) start() bound { return bound{max(s.Index-1, 0), max(s.Count, 1)} }
func (s Shard) end() bound   { return bound{max(s.Index, 1), max(s.Count, 1)} }

func (b bound) compare(other bound) int { return cmp.Compare(b.above*other.below, other.above*b.below) }

// Overlaps reports whether a key can belong to both shards.
func (s Shard) Overlaps(other Shard) bool {
	return s.start().compare(other.end()) < 0 && other.start().compare(s.end()) < 0
}

// Missing names what shards that do not overlap leave out, in the finest of
// their counts: as "3/8", or "5/8 to 7/8" for several in a row.
func Missing(shards []Shard) (gaps []string) {
	count := 1
	for _, s := range shards {
		count = max(count, s.Count)
	}
	covered := bound{0, 1}
	reach := func(next bound) {
		if covered.compare(next) >= 0 {
			return
		}
		first := Shard{covered.above*count/covered.below + 1, count}
		last := Shard{(next.above*count + next.below - 1) / next.below, count}
		if first == last {
			gaps = append(gaps, first.String())
		} else {
			gaps = append(gaps, first.String()+" to "+last.String())
		}
	}
	for _, s := range slices.SortedFunc(slices.Values(shards), func(a, b Shard) int { return a.start().compare(b.start()) }) {
		reach(s.start())
		covered = s.end()
	}
	reach(bound{1, 1})
	return gaps
}
