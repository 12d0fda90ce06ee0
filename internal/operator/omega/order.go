package omega

import (
	"cmp"
	"math"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

// An orderKey is one --order.
type orderKey struct {
	selector               *record.Selector
	cell                   int
	descending, nullsFirst bool
}

func parseOrderKey(arg string) (key orderKey, err error) {
	parts := record.SplitPaths(arg)
	takes := func(word string) bool {
		found := len(parts) > 1 && strings.EqualFold(parts[len(parts)-1], word)
		if found {
			parts = parts[:len(parts)-1]
		}
		return found
	}
	key.nullsFirst = takes("NULLS_FIRST")
	key.descending = !takes("ASC") && takes("DESC")
	key.selector, err = record.ParseSelector(strings.Join(parts, ","))
	return key, err
}

// compare is 0 for peers, which are rows that tie in every --order.
func (s *spec) compare(a, b *row) int {
	for i := range s.order {
		x, y := &a.ranks[i], &b.ranks[i]
		order := x.Compare(*y)
		if order == 0 {
			continue
		}
		reverses := s.order[i].descending
		if x.Rank == value.RankMissing || y.Rank == value.RankMissing {
			reverses = !s.order[i].nullsFirst // a missing value is the least
		}
		if reverses {
			return -order
		}
		return order
	}
	return 0
}

// breakTies is compare, with peers in order of time and key.
func (s *spec) breakTies(a, b *row) int {
	switch {
	case a.rough < b.rough:
		return -1
	case a.rough > b.rough:
		return 1
	}
	if order := s.compare(a, b); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.time, b.time), strings.Compare(a.key, b.key))
}

// roughly returns a float that orders the numbers of the first --order as far as it can, or else NaN, which orders nothing.
func (s *spec) roughly(values []value.Value) float64 {
	if len(s.order) == 0 {
		return math.NaN()
	}
	const exact = 1 << 53 // up to there, the division is rounded only once
	digits, scale, ok := values[s.order[0].cell].Decimal()
	if !ok || digits > exact || digits < -exact || scale > 22 {
		return math.NaN()
	}
	if s.order[0].descending {
		digits = -digits
	}
	return float64(digits) / math.Pow10(scale)
}
