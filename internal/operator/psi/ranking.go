package psi

import (
	"sort"

	"github.com/tidwall/btree"

	"github.com/deltapipe/deltapipe/internal/base/number"
)

// A ranking is a multiset of numbers that finds the one of any rank in O(log n).
type ranking struct {
	tree   *btree.BTreeG[entry]
	serial uint64
}

// An entry's serial tells equal numbers apart.
type entry struct {
	number number.Number
	serial uint64
}

func (r *ranking) insert(n number.Number) (serial uint64) {
	if r.tree == nil {
		r.tree = btree.NewBTreeGOptions(func(a, b entry) bool {
			order := a.number.Cmp(b.number)
			return order < 0 || order == 0 && a.serial < b.serial
		}, btree.Options{NoLocks: true, Degree: 32})
	}
	r.serial++
	r.tree.Set(entry{n, r.serial})
	return r.serial
}

func (r *ranking) remove(n number.Number, serial uint64) { r.tree.Delete(entry{n, serial}) }

func (r *ranking) size() int {
	if r.tree == nil {
		return 0
	}
	return r.tree.Len()
}

// at returns the number with the given rank, from 0.
func (r *ranking) at(rank int) number.Number {
	found, _ := r.tree.GetAt(rank)
	return found.number
}

// rankings are read as one multiset.
type rankings []*ranking

func (all rankings) size() (n int) {
	for _, r := range all {
		n += r.size()
	}
	return n
}

// at returns the least number that has more than rank numbers at or below it.
func (all rankings) at(rank int) (least number.Number) {
	if len(all) == 1 {
		return all[0].at(rank)
	}
	found := false
	for _, r := range all {
		i := sort.Search(r.size(), func(i int) bool { return all.countUpTo(r.at(i)) > rank })
		if i < r.size() && (!found || r.at(i).Cmp(least) < 0) {
			least, found = r.at(i), true
		}
	}
	return least
}

func (all rankings) countUpTo(limit number.Number) (n int) {
	for _, r := range all {
		n += sort.Search(r.size(), func(i int) bool { return r.at(i).Cmp(limit) > 0 })
	}
	return n
}
