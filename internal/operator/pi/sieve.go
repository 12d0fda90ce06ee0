package pi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A sieve keeps some top-level fields, and remembers no record. It gives the same records as a projector, but leaves
// their attributes in the order and the pieces in which they came. So it serves only operators that read by path.
type sieve struct {
	*projector
	sifted flow.Event
}

// withSieve returns a sieve in place of p, if that will do for the operators that follow.
func withSieve(p *projector, then []operator.Traits) flow.Sink {
	if _, showsAll := operator.Reads(then); showsAll || !p.picks {
		return p
	}
	return &sieve{projector: p}
}

func (s *sieve) keeps(name string) bool {
	return s.isPicked(name) || name == "" || !record.IsField(name) && s.isPicked(record.TopField(name))
}

func (s *sieve) Take(e *flow.Event) error {
	if !e.Op.HasKey() {
		return s.projector.Take(e)
	}
	if s.table.Watch().IsLooking() {
		s.look(e)
	}
	if len(e.Unset) > 0 || slices.ContainsFunc(e.Set, func(f flow.Field) bool { return !s.isPicked(f.Name) }) {
		e = s.sift(e)
	}
	if e.Op == stream.Update && len(e.Set)+len(e.Unset) == 0 {
		return nil
	}
	return s.out.Take(e)
}

// look shows an event to the table, which knows the paths that no record has had.
func (s *sieve) look(e *flow.Event) {
	if e.Op != stream.Delete {
		_, _ = s.table.Glance(&flow.Event{Time: e.Time, Op: stream.Create, Key: e.Key, Set: e.Set}) // an update's parts may not make a record
	}
}

func (s *sieve) sift(e *flow.Event) *flow.Event {
	sifted := &s.sifted
	*sifted = flow.Event{Time: e.Time, Op: e.Op, IsOnly: e.IsOnly, ID: e.ID, Key: e.Key, Set: sifted.Set[:0], Unset: sifted.Unset[:0]}
	for _, f := range e.Set {
		if f.Name == "" {
			f.Points = s.narrowed(f.Points)
		}
		if s.keeps(f.Name) {
			sifted.Set = append(sifted.Set, f)
		}
	}
	for _, name := range e.Unset {
		if s.keeps(name) {
			sifted.Unset = append(sifted.Unset, name)
		}
	}
	if e.Op == stream.Update && len(sifted.Set) > 0 { // a run may now start later
		sifted.Time = stream.MaxTime
		for _, f := range sifted.Set {
			sifted.Time = min(sifted.Time, f.Points[0].Time)
		}
	}
	return sifted
}

// narrowed takes the values of an attribute that is a whole record.
func (s *sieve) narrowed(wholes []flow.Point) (points []flow.Point) {
	for _, p := range wholes {
		object := value.NewBuilder(value.Object, 0)
		for _, selector := range s.kept {
			if v := value.Get(p.Value.JSON(), selector.Path()); v != nil {
				object.Add(selector.Path()[0], v)
			}
		}
		points = append(points, flow.Point{Time: p.Time, Value: value.Of(object.Close())})
	}
	return points
}
