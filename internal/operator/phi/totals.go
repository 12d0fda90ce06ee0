package phi

import (
	"slices"

	"github.com/deltapipe/deltapipe/stream"
)

// vacancies holds the deleted groups of psi whose totals have yet to fall to 0. Like any value, that 0
// counts only once it has held for some observed time, which the hours that sigma rules out are not.
type vacancies struct {
	vacant []vacancy
	// vacantSince is the time up to which none of them has.
	vacantSince stream.Time
}

type vacancy struct {
	track *track
	lane  *lane // its last
}

// vacate is for a record that has just been deleted.
func (o *reducer) vacate(c *cursor) {
	if slices.ContainsFunc(o.sources, func(of *source) bool { return of.counts && of.isTotal }) {
		o.vacant, o.vacantSince = append(o.vacant, vacancy{c.track, c.lane}), c.since
	}
}

// emptyTotals takes in that nothing more has happened before a time.
func (o *reducer) emptyTotals(until stream.Time) {
	if len(o.vacant) == 0 || until <= o.vacantSince && !o.isFinal {
		return
	}
	o.vacantSince = until
	if o.current().Unobserved.All() {
		return
	}
	o.vacant = slices.DeleteFunc(o.vacant, func(v vacancy) bool {
		if v.track.isLive || v.track.class.unobserved {
			return v.track.isLive
		}
		for _, of := range o.sources {
			if of.counts && of.isTotal {
				v.track.counters.of[of.index].Empty()
			}
		}
		o.takeMoves(v.track, v.lane)
		return true
	})
}
