package reduction

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func init() {
	register(Reducer{
		Name: "STDDEV", takes: Numeric, Help: "the standard deviation of the population",
		TimeHelp:    "the standard deviation around the PAVG, by how long each value held",
		overTime:    shared[Tally]((*timeSpread).deviation),
		overRecords: shared[Summary](func(s *spread, _ *Span) value.Value { return s.deviation(s.n) }),
	})
	register(Reducer{
		Name: "STDDEV_SAMP", takes: Numeric, Help: "the standard deviation of a sample, as in SQL",
		overRecords: shared[Summary](func(s *spread, _ *Span) value.Value { return s.deviation(s.n - 1) }),
	})
}

// A spread has exact sums, so taking a value out leaves no error behind.
type spread struct {
	total
	squares number.Sum
}

func (s *spread) Change(seat int, from, to *Item) {
	s.total.Change(seat, from, to)
	s.addSquare(from, -1)
	s.addSquare(to, 1)
}

func (s *spread) addSquare(it *Item, sign int64) {
	if it.Kind != Numeric {
		return
	}
	if digits, exponent, small := it.Number.Parts(); small {
		s.squares.Add(number.Scaled(digits, 2*exponent), sign*digits)
	} else {
		s.squares.Add(it.Number.Mul(it.Number), sign)
	}
}

func (s *spread) AppendPart(dst []value.Value) []value.Value {
	return append(s.total.AppendPart(dst), value.FromNumber(s.squares.Total()))
}

func (s *spread) Combine(seat int, part []value.Value, sign int64) bool {
	return len(part) == 3 && s.total.Combine(seat, part[:2], sign) && combineSum(&s.squares, part[2], sign)
}

// deviation divides the squared distances from the mean by the degrees of freedom.
func (s *spread) deviation(freedom int64) value.Value {
	n, sum := number.Int(s.n), s.sum.Total()
	scatter := n.Mul(s.squares.Total()).Sub(sum.Mul(sum))
	if freedom <= 0 || scatter.IsNegative() { // only an edited partial result is below zero
		return value.Value{}
	}
	return value.FromNumber(scatter.Div(n.Mul(number.Int(freedom))).Sqrt())
}

// A timeSpread has the integrals of a path's values and of their squares.
type timeSpread struct{ values, squares integral }

func (s *timeSpread) Add(run *Run) {
	s.values.Add(run)
	for _, stay := range run.Stays {
		stay.Number = stay.Number.Mul(stay.Number)
		s.squares.Add(&Run{Stays: []Stay{stay}})
	}
}

func (s *timeSpread) Merge(later Tally) {
	other := later.(*timeSpread)
	s.values.Merge(&other.values)
	s.squares.Merge(&other.squares)
}

func (s *timeSpread) Reset() { *s = timeSpread{} }

func (s *timeSpread) deviation(*Span) value.Value {
	switch {
	case !s.values.started:
		return value.Value{}
	case s.values.length == 0:
		return value.Int(0)
	}
	length, area := seconds(s.values.length), s.values.area.Total()
	scatter := length.Mul(s.squares.area.Total()).Sub(area.Mul(area))
	return value.FromNumber(scatter.Div(length.Mul(length)).Sqrt())
}
