package phi

import (
	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/trail"
)

// joining lets a log in this process give each record's updates in a piece as one.
func (o *reducer) joining() *trail.Joining {
	return &trail.Joining{Need: o.need, Until: o.pieceEnd, Latest: &o.joined}
}

func (o *reducer) need(name string) (need trail.Need) {
	for _, of := range o.sources {
		switch {
		case !of.Affected(name):
		case name == of.attr && of.numeric && !of.ends && !of.distinct && !of.counts && !of.ranks:
			need = max(need, trail.Summary)
		default:
			need = trail.Each
		}
	}
	return need
}

// follow takes in the changes after a trail's first number, which the series must already hold.
func (s *series) follow(of *source, t *trail.Trail) {
	exponent, length := int(t.Exponent), t.Last.At-t.From
	s.advance(of, t.From)
	s.number, s.since = number.Scaled(t.Last.Number, exponent), t.Last.At
	s.heldTime, s.numericTime, s.lastNumber = s.heldTime+length, s.numericTime+length, s.number
	if of.extremes {
		s.stretch(extreme{number.Scaled(t.Least.Number, exponent), t.Least.At}, extreme{number.Scaled(t.Most.Number, exponent), t.Most.At})
	}
	if s.count, s.numbers = s.count+int64(t.Count), s.numbers+int64(t.Count); of.sums {
		s.sum = s.sum.Add(t.Sum.Scaled(exponent))
	}
	if of.weighs {
		s.weighted = s.weighted.Add(t.Weighted.Millionths(exponent))
	}
}
