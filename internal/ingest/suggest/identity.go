package suggest

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// A candidate is one path, or several together, that no two records of a version share.
type candidate struct {
	Paths []stream.Path
	// HasTime tells that the last path is a time, and IsLog that the records could be events dated by it.
	HasTime, IsLog bool
	// Recurs tells that most ids of one version are also in the next.
	Recurs bool

	fields  []*field
	penalty penalty
	// agreement counts the values that stay the same, from version to version, in records with the same id.
	agreement int
}

const (
	mostCombined = 12 // fields, of which compound ids are made
	mostParts    = 4
	// mostLookups bounds the search for compound ids, to about a second.
	mostLookups = 10_000_000
)

type search struct {
	fields []*field
	// given holds, for each version, the hash of what tells records apart besides the id.
	given   [][]uint64
	seen    map[uint64]bool
	lookups int
}

// findIDs returns the likeliest ids first. It prefers what is named and shaped like an id to what is unique by chance.
// versions holds the records of each version of some data,
// the oldest first. For a log of events, eventTime names their time: an id is then unique at each time.
func findIDs(versions [][][]byte, eventTime []stream.Path) []candidate {
	s := newSearch(versions, eventTime)
	var found []candidate
	usable := slices.DeleteFunc(slices.Clone(s.fields), func(f *field) bool {
		return f.unusable || f.penalty == measure || len(eventTime) > 0 && (f.isTime || f.hasGaps || slices.ContainsFunc(eventTime, func(p stream.Path) bool { return slices.Equal(p, f.path) }))
	})
	for size := 1; size <= mostParts; size++ {
		combine(usable, size, nil, func(fields []*field) {
			if (size == 1 || s.lookups < mostLookups) && !slices.ContainsFunc(found, func(c candidate) bool { return c.isWithin(fields) }) && s.isUnique(fields) {
				found = append(found, newcandidate(fields))
			}
		})
		usable = slices.DeleteFunc(usable, func(f *field) bool { return !f.varies() })
		usable = usable[:min(len(usable), mostCombined)]
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(a.penalty, b.penalty) })
	// People put an id first. Any other number must show that it stays with its record.
	return likeliest(slices.DeleteFunc(s.stable(found[:min(len(found), 20)]), func(c candidate) bool {
		return !c.Recurs && slices.ContainsFunc(c.fields, func(f *field) bool { return f.isCount && f.order > 2*len(c.fields) })
	}))
}

func newSearch(versions [][][]byte, eventTime []stream.Path) *search {
	s, seed := &search{fields: fieldsOf(versions[len(versions)-1]), seen: map[uint64]bool{}}, maphash.MakeSeed()
	for v, records := range versions {
		clear(s.seen)
		records = slices.DeleteFunc(slices.Clone(records), func(r []byte) bool { return s.repeats(maphash.Bytes(seed, r)) }) // identical records count as one
		for _, f := range s.fields {
			f.read(records, seed)
		}
		s.given = append(s.given, make([]uint64, len(records)))
		for _, path := range eventTime {
			part := field{path: path}
			part.read(records, seed)
			for i, cell := range part.cells[0] {
				s.given[v][i] = mix(s.given[v][i], cell)
			}
		}
	}
	return s
}

func (s *search) repeats(hash uint64) bool {
	before := len(s.seen)
	s.seen[hash] = true
	return len(s.seen) == before
}

func mix(hash, cell uint64) uint64 { return hash*0x9e3779b97f4a7c15 + cell }

// idOf returns the hash of a record's id, which is 0 if all its parts are empty.
func idOf(fields []*field, version, record int) (hash uint64) {
	for _, f := range fields {
		hash = mix(hash, f.cells[version][record])
	}
	return hash
}

func (s *search) isUnique(fields []*field) bool {
	for v, given := range s.given {
		s.seen = map[uint64]bool{} // most tries end early, and clearing a large map would take longer
		for i := range given {
			s.lookups++
			if id := idOf(fields, v, i); id == 0 || s.repeats(mix(given[i], id)) {
				return false
			}
		}
	}
	return true
}

func (f *field) varies() bool {
	return slices.ContainsFunc(f.cells, func(cells []uint64) bool {
		return slices.ContainsFunc(cells, func(cell uint64) bool { return cell != cells[0] })
	})
}

// combine visits each way to add n of the fields to those chosen.
func combine(fields []*field, n int, chosen []*field, visit func([]*field)) {
	if n == 0 {
		visit(chosen)
		return
	}
	for i, f := range fields {
		combine(fields[i+1:], n-1, append(slices.Clip(chosen), f), visit)
	}
}

func (c candidate) isWithin(fields []*field) bool {
	return !slices.ContainsFunc(c.fields, func(f *field) bool { return !slices.Contains(fields, f) })
}

// newcandidate takes fields in the order of their penalty. A compound id is as good as its
// best part, less for each other part, and much less for one that is there by chance.
func newcandidate(fields []*field) candidate {
	c := candidate{fields: slices.Clone(fields), penalty: fields[0].penalty}
	for _, f := range fields[1:] {
		c.penalty += 2 + 2*max(0, f.penalty-label)
	}
	slices.SortFunc(c.fields, func(a, b *field) int { return cmp.Or(falseFirst(a.isTime, b.isTime), a.order-b.order) })
	for _, f := range c.fields {
		c.Paths = append(c.Paths, f.path)
	}
	last := c.fields[len(c.fields)-1]
	c.HasTime, c.IsLog = last.isTime, last.isDate && !last.hasGaps && (len(fields) == 1 || !c.fields[len(fields)-2].isTime)
	if c.IsLog && len(fields) > 1 { // what is left must be an id for each event
		c.IsLog = slices.ContainsFunc(c.fields[:len(fields)-1], func(f *field) bool { return !f.hasGaps })
	}
	return c
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// HasGaps reports whether some records lack a part of the id.
func (c candidate) HasGaps() bool {
	return slices.ContainsFunc(c.fields, func(f *field) bool { return f.hasGaps })
}

func (c candidate) isChance() bool {
	return slices.ContainsFunc(c.fields, func(f *field) bool { return f.penalty >= chance })
}

// stable drops the ids that, like a row's number or a changing value, lose track of records that another id follows.
func (s *search) stable(found []candidate) []candidate {
	if len(s.given) < 2 {
		return found
	}
	varying := slices.DeleteFunc(slices.Clone(s.fields), func(f *field) bool { return !f.varies() })
	best := 0
	for i := range found {
		c, recurring, possible := &found[i], 0, 0
		for v := 1; v < len(s.given); v++ {
			before := make(map[uint64]int, len(s.given[v-1]))
			for r := range s.given[v-1] {
				before[idOf(c.fields, v-1, r)] = r
			}
			possible += min(len(s.given[v-1]), len(s.given[v]))
			for r := range s.given[v] {
				if old, ok := before[idOf(c.fields, v, r)]; ok {
					recurring++
					c.agreement += agreeing(varying, v, old, r)
				}
			}
		}
		c.Recurs, best = 2*recurring >= possible, max(best, c.agreement)
	}
	return slices.DeleteFunc(found, func(c candidate) bool { return 3*c.agreement < 2*best })
}

// agreeing counts the values that a record of a version shares with an old one of the version before.
func agreeing(fields []*field, version, old, record int) (n int) {
	for _, f := range fields {
		if cell := f.cells[version][record]; cell != 0 && cell == f.cells[version-1][old] {
			n++
		}
	}
	return n
}

// likeliest keeps the few candidates that are nearly as good as the best, and puts those with a time last.
func likeliest(found []candidate) []candidate {
	if slices.ContainsFunc(found, func(c candidate) bool { return !c.isChance() }) {
		found = slices.DeleteFunc(found, candidate.isChance)
	}
	if len(found) == 0 {
		return nil
	}
	worst := found[0].penalty + 2
	found = slices.DeleteFunc(found, func(c candidate) bool { return c.penalty > worst })
	slices.SortStableFunc(found, func(a, b candidate) int { return falseFirst(a.HasTime, b.HasTime) })
	return found[:min(len(found), 3)]
}
