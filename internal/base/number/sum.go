package number

// A Sum adds up numbers exactly, as Add does, but without allocating. Means have 17
// digits, so their sum outgrows an int64. The zero value is 0.
type Sum struct {
	wide     int128
	exponent int     // of wide
	rest     *Number // what did not fit there
}

// Add adds n × times.
func (s *Sum) Add(n Number, times int64) {
	if n.exponent == s.exponent && n.large == nil && s.wide.hasRoom() {
		s.wide = s.wide.plus(product(n.small, times))
		return
	}
	if n.large != nil || !s.addWide(product(n.small, times), n.exponent) {
		s.spill(n.Mul(Int(times)))
	}
}

// Merge adds another sum.
func (s *Sum) Merge(other *Sum) {
	if !s.addWide(other.wide, other.exponent) {
		s.spill(other.wide.scaled(other.exponent))
	}
	if other.rest != nil {
		s.spill(*other.rest)
	}
}

// addWide reports whether the addend could be brought to a common exponent.
func (s *Sum) addWide(addend int128, exponent int) bool {
	if exponent < -2*len(powers) { // or one tiny number would send all later ones the slow way
		return false
	}
	common := min(exponent, s.exponent)
	addend, fits := addend.shifted(exponent - common)
	if !fits {
		return false
	}
	held, fits := s.wide.shifted(s.exponent - common)
	if !fits {
		s.spill(s.wide.scaled(s.exponent))
		held = int128{}
	}
	s.wide, s.exponent = held.plus(addend), common
	return true
}

func (s *Sum) spill(n Number) {
	if s.rest != nil {
		n = n.Add(*s.rest)
	}
	s.rest = &n
}

// Total returns the sum so far.
func (s *Sum) Total() Number {
	total := s.wide.scaled(s.exponent)
	if s.rest != nil {
		return total.Add(*s.rest)
	}
	return total
}
