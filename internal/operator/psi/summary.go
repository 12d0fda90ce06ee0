package psi

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

// Funcs are the functions that psi knows, besides P1 to P99.
var Funcs = []string{"CNT", "SUM", "MIN", "MAX", "AVG", "MEDIAN", "STDDEV", "UNIQUE"}

// Knows reports whether psi has a function of this name.
func Knows(name string) bool {
	_, ranked := percentile(name)
	return ranked || slices.Contains(Funcs, name)
}

func checkFunc(name string) (problem string) {
	if Knows(name) {
		return ""
	}
	if name == "FIRST" || name == "LAST" {
		return "records have no order, so psi has no " + name + "; use MIN or MAX, or phi for the order in time"
	}
	return "psi has no such function; it has " + strings.Join(Funcs, " ") + " and P1 to P99"
}

// percentile tells which rank a function asks for. MIN is 0 and MAX is 100.
func percentile(name string) (p int, ok bool) {
	switch name {
	case "MIN":
		return 0, true
	case "MAX":
		return 100, true
	}
	return reduction.Percentile(name)
}

// A source is a reduced path, with the work that its functions need.
type source struct {
	*reduction.Source
	names                                          []string // of the results
	numeric, sums, squares, bounds, ranks, uniques bool
}

func newSource(s *reduction.Source) *source {
	of := &source{Source: s, sums: s.Uses("SUM", "AVG", "STDDEV"), squares: s.Uses("STDDEV"), uniques: s.Uses("UNIQUE")}
	for _, f := range s.Funcs {
		_, ranked := reduction.Percentile(f.Name)
		of.ranks = of.ranks || ranked
		of.names = append(of.names, f.Result(s.Path()).String())
	}
	of.bounds = s.Uses("MIN", "MAX") && !of.ranks // a ranking has them too
	of.numeric = of.sums || of.bounds || of.ranks
	return of
}

// A share is what one record adds to one summary.
type share struct {
	value    []byte // empty when absent or null
	number   number.Number
	isNumber bool
	serial   uint64 // in the ranking, or its seat among the extremes
}

// A summary reduces one path over the members of a group.
type summary struct {
	count, numbers int64
	sum, squares   number.Sum
	extremes       extremes
	ranked         ranking
	distinct       map[string]int
	// pooled stands in for ranked in the summary of a family.
	pooled rankings
}

// add takes a share in, with sign 1, or out, with sign -1.
func (s *summary) add(of *source, part *share, sign int) {
	if len(part.value) == 0 {
		return
	}
	s.count += int64(sign)
	if of.uniques {
		s.distinct = tallied(s.distinct, string(value.Canonical(part.value)), sign)
	}
	if !part.isNumber {
		return
	}
	s.numbers += int64(sign)
	if of.sums {
		if s.sum.Add(part.number, sign); of.squares {
			s.squares.Add(part.number.Mul(part.number), sign)
		}
	}
	switch {
	case of.bounds && sign > 0:
		part.serial = s.extremes.insert(part.number)
	case of.bounds:
		s.extremes.remove(part.serial)
	case of.ranks && sign > 0:
		part.serial = s.ranked.insert(part.number)
	case of.ranks:
		s.ranked.remove(part.number, part.serial)
	}
}

func tallied(counts map[string]int, v string, sign int) map[string]int {
	if counts == nil {
		counts = map[string]int{}
	}
	if counts[v] += sign; counts[v] == 0 {
		delete(counts, v)
	}
	return counts
}

// appendResult appends a function's result, or nothing if it has none.
func (s *summary) appendResult(dst []byte, function string) []byte {
	n := number.Int(s.numbers)
	switch {
	case function == "CNT":
		return strconv.AppendInt(dst, s.count, 10)
	case function == "SUM":
		return s.sum.Total().Rounded().Append(dst)
	case function == "UNIQUE" && s.count > 0:
		return append(dst, reduction.Unique(s.distinct)...)
	case s.numbers == 0:
		return dst
	case function == "AVG":
		return s.sum.Total().Div(n).Append(dst)
	case function == "STDDEV":
		return StandardDeviation(n, s.sum.Total(), s.squares.Total()).Append(dst)
	}
	p, _ := percentile(function)
	if bounds := s.extremes.bounds(); bounds != nil {
		return bounds[p/100].Append(dst)
	}
	ranked := s.pooled
	if ranked == nil {
		ranked = rankings{&s.ranked}
	}
	if ranked.size() == 0 { // a partial result that was edited
		return dst
	}
	rank := max(1, (ranked.size()*p+99)/100)
	return ranked.at(rank - 1).Append(dst)
}

// StandardDeviation is that of a population of n values, given their sum and the sum of their squares.
func StandardDeviation(n, sum, squares number.Number) number.Number {
	return n.Mul(squares).Sub(sum.Mul(sum)).Div(n.Mul(n)).Sqrt()
}
