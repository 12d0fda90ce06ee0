package number

import "math/big"

// A Sum adds up numbers exactly, as Add does, but in place. Means have 17 digits, so
// their sum outgrows an int64, and each Add would allocate. The zero value is 0.
type Sum struct {
	small Number
	large *largeSum // what did not fit in small
}

type largeSum struct {
	total, term, scaled, scale big.Int
	exponent                   int
}

// Add adds n, or subtracts it if sign is -1.
func (s *Sum) Add(n Number, sign int) {
	if sign < 0 && n.large != nil {
		n = Number{}.Sub(n)
	} else if sign < 0 {
		n.small = -n.small
	}
	if x, y, ok := align(s.small, n); ok && (x+y > x) == (y > 0) && x+y != -1<<63 {
		s.small = Number{small: x + y, exponent: min(s.small.exponent, n.exponent)}
		return
	}
	if s.large == nil {
		s.large = &largeSum{exponent: n.exponent}
	}
	s.large.add(n)
}

func (l *largeSum) add(n Number) {
	if n.exponent < l.exponent {
		l.total.Set(Number{large: &l.total, exponent: l.exponent}.scaledTo(n.exponent))
		l.exponent = n.exponent
	}
	if shift := n.exponent - l.exponent; n.large == nil && shift < len(powers) {
		l.total.Add(&l.total, l.scaled.Mul(l.term.SetInt64(n.small), l.scale.SetInt64(powers[shift])))
	} else {
		l.total.Add(&l.total, n.scaledTo(l.exponent))
	}
}

// Total returns the sum so far.
func (s *Sum) Total() Number {
	if s.large == nil {
		return s.small
	}
	return s.small.Add(fromBig(new(big.Int).Set(&s.large.total), s.large.exponent))
}
