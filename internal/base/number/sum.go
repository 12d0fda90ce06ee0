package number

// A Sum adds up numbers exactly, as Add does, but without allocating. Means have 17
// digits, so their sum outgrows an int64. The zero value is 0.
type Sum struct {
	wide     Wide
	exponent int    // of wide
	rest     Number // what did not fit there
}

// Add adds n, or subtracts it if sign is -1.
func (s *Sum) Add(n Number, sign int) {
	if n.exponent < s.exponent && n.exponent >= -2*len(powers) || max(s.wide.high, -s.wide.high) > 1<<61 {
		s.rest, s.wide, s.exponent = s.Total(), Wide{}, min(s.exponent, n.exponent)
	}
	if shift := n.exponent - s.exponent; n.large == nil && 0 <= shift && shift < len(powers) {
		s.wide = s.wide.Plus(int64(sign)*n.small, powers[shift])
	} else {
		s.rest = s.rest.Add(n.Mul(Int(int64(sign))))
	}
}

// Total returns the sum so far.
func (s *Sum) Total() Number { return s.rest.Add(s.wide.Scaled(s.exponent)) }
