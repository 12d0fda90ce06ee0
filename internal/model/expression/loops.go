package expression

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
)

// A loop is the state of a function with a predicate.
type loop struct {
	predicate     evaluator
	predicateCost int
	// What #, #index and #acc read.
	element     datum
	index       int
	accumulated datum
}

// each yields the elements of the first argument, each with the predicate's result, or with itself if there is none.
func (s *site) each(yield func(element, result datum) bool) {
	s.index = 0
	for element := range elements(s.array(0)) {
		s.element = element
		s.index++
		s.spend(stepCost + s.predicateCost)
		result := element
		if s.predicate != nil {
			result = s.predicate()
		}
		if !yield(element, result) {
			return
		}
	}
}

// count returns for how many elements the predicate is as wanted, and stops at enough.
func (s *site) count(wanted bool, enough int) (n int) {
	for _, result := range s.each {
		if result.isTruthy() == wanted {
			n++
		}
		if n == enough {
			break
		}
	}
	return n
}

func (s *site) find(last bool) (found datum) {
	for element, result := range s.each {
		if !result.isTruthy() {
			continue
		}
		found = element
		if !last {
			break
		}
	}
	return found
}

func filter(s *site) datum {
	list := listing{site: s}
	for element, result := range s.each {
		if result.isTruthy() {
			list.add(element)
		}
	}
	return list.close()
}

func mapped(s *site) datum {
	list := listing{site: s}
	for _, result := range s.each {
		list.add(result)
	}
	return list.close()
}

// reduce starts from its third argument, or else from the first element.
func reduce(s *site) datum {
	seeded := len(s.args) == 2
	s.accumulated = elementAt(s.args[0], 1)
	if seeded {
		s.accumulated = s.args[1]
	}
	s.index = 0
	for element := range elements(s.array(0)) {
		s.element = element
		s.index++
		s.spend(stepCost + s.predicateCost)
		if seeded || s.index > 1 {
			s.accumulated = s.predicate()
		}
	}
	return s.accumulated
}

// sortBy also serves sort, which has no predicate.
func sortBy(s *site) datum {
	direction, known := map[string]int{"asc": 1, "desc": -1}[s.secondOr("asc")]
	if !known {
		return s.misfit(`; the order is "asc" or "desc"`)
	}
	type keyed struct {
		element datum
		key     value.Ranked
	}
	var all []keyed
	for element, result := range s.each {
		s.spend(2 * keptCost)
		all = append(all, keyed{element, s.x.plain(result).Ranked()})
	}
	slices.SortStableFunc(all, func(a, b keyed) int { return direction * a.key.Compare(b.key) })
	list := listing{site: s}
	for _, next := range all {
		list.add(next.element)
	}
	return list.close()
}
