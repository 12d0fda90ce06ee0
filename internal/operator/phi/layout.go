package phi

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// A layout is what phi keeps for each record, as its arguments call for.
type layout struct {
	sources []*source
	by      []*record.Selector
	// selectors are those of the sources, and then those of --by.
	selectors []*record.Selector
	foldPaths []stream.Path
	// places has the path of each selector. fields spells those and foldPaths, and readsFields is set if each is a top-level field.
	places      []stream.Path
	fields      []string
	readsFields bool
	// isBag has an element for each tally of a sheet.
	isBag []bool
	// hasLanes is set if a record can have several results.
	hasCounters, hasLanes bool
	// eventClasses are those that events have fed.
	eventClasses []string
}

// A source is a reduced path.
type source struct {
	*reduction.Source[reduction.Tally]
	index int
	// Its tallies are those of a sheet from first up to end.
	first, end int
	// counts is set if it needs a Counter, and restarts if a function takes a fall for a restart.
	counts, restarts bool
	// isTotal is set for a count or a sum from psi, which is 0 while its group is gone, and isSum for a sum.
	isTotal, isSum bool
	// missesEvents is a function of its that counts samples, if those may be fewer than the events.
	missesEvents string
	// mean is its PAVG, if it has one that leaves out the time in which the record did not exist.
	mean *reduction.Func[reduction.Tally]

	// The names of the results, for the place where the path was last found.
	namedFor stream.Path
	names    []string
}

func newLayout(options Options, f fold) (l layout, err error) {
	parsed, err := reduction.OverTime.Parse(options.Args)
	if err != nil {
		return l, err
	}
	written := f.paths()
	for _, arg := range options.By {
		selector, err := record.ParseSelector(arg)
		if err != nil {
			return l, err
		}
		if !selector.IsKeyPart() { // which never changes
			l.by, written = append(l.by, selector), append(written, selector.Path())
		}
	}
	for i, p := range parsed {
		s := &source{Source: p, index: i, first: len(l.isBag)}
		for _, tally := range p.AppendStates(nil) {
			_, isBag := tally.(reduction.Bag)
			l.isBag = append(l.isBag, isBag)
		}
		s.end = len(l.isBag)
		s.counts = p.Uses(func(r *reduction.Reducer) bool { return r.Counts })
		s.restarts = p.Uses(func(r *reduction.Reducer) bool { return r.Restarts })
		l.sources, written = append(l.sources, s), append(written, p.Places()...)
		l.selectors = append(l.selectors, p.Selector)
		l.hasCounters = l.hasCounters || s.counts
	}
	l.selectors, l.foldPaths, l.hasLanes = append(l.selectors, l.by...), f.paths(), f != nil || l.by != nil
	l.readsFields = true
	for _, selector := range l.selectors {
		l.places = append(l.places, selector.Path())
	}
	for _, path := range slices.Concat(l.places, l.foldPaths) {
		l.fields, l.readsFields = append(l.fields, path.String()), l.readsFields && len(path) == 1 && path[0].Position == 0
	}
	return l, reduction.CheckOverlap(written)
}

// A shape tells how much work it is to take out of a record what its results replace.
type shape uint8

const (
	nested shape = iota
	flat         // those are whole attributes
	bare         // and it has no others, so it need not be kept or even read
)

func (l *layout) shapeOf(r *flow.Record) shape {
	if !l.readsFields {
		return nested
	}
	s := bare
	for _, attr := range r.Attrs() {
		if slices.Contains(l.fields, attr.Name) {
			continue
		}
		if !record.IsField(attr.Name) {
			return nested
		}
		s = flat
	}
	return s
}

// heed takes in what a begin line says about the paths.
func (l *layout) heed(begin *stream.Event) {
	totals, unrepeated := operator.ListOf(begin, operator.SumsField), operator.ListOf(begin, header.Unrepeated)
	for _, s := range l.sources {
		path := s.Path()
		s.isTotal = slices.Contains(totals, path.String())
		s.isSum = s.isTotal && path[len(path)-1].Field == "SUM"
		if i := slices.IndexFunc(s.Funcs, func(f reduction.Func[reduction.Tally]) bool { return f.Name == "PAVG" }); i >= 0 && !s.isTotal {
			s.mean = &s.Funcs[i]
		}
		for _, f := range s.Funcs {
			if f.CountsSamples && !operator.IsListed(s.Selector, unrepeated) {
				s.missesEvents = f.Typed
			}
		}
	}
	l.eventClasses = operator.ListOf(begin, header.Events)
}

// hasMean reports whether a sheet gives any source such a mean.
func (l *layout) hasMean(s *sheet) bool {
	return slices.ContainsFunc(l.sources, func(of *source) bool {
		return of.mean != nil && reduction.HasIntegral(of.mean.State(s.tallies[of.first:of.end]))
	})
}

// resultNames returns the attribute of each function's result.
func (s *source) resultNames(found stream.Path) []string {
	if s.names == nil || !slices.Equal(found, s.namedFor) {
		s.namedFor, s.names = found, nil
		for _, f := range s.Funcs {
			s.names = append(s.names, f.Place(found).String())
		}
	}
	return s.names
}
