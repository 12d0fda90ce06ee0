package flow

import (
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// A use is what a Table's selectors make of the attributes with one name.
type use struct {
	name   string  // in the memory that records then have it in
	routes []route // one for each selector that it affects
	// tangles is set if some selector cannot be read from such an attribute alone.
	tangles bool
	guess   int    // where a record last had it
	column  uint32 // its bit in a Shelf, if it has one
}

type route struct {
	record.Route
	selector int
}

// uses finds the use of a name. A source hands out the same string for
// a name each time, so a table by its address saves most of the hashing.
type uses struct {
	selectors []*record.Selector
	recent    [256]struct {
		name string
		*use
	}
	byName  map[string]*use
	passing use // that of the latest name which is neither remembered nor read
}

func newUses(selectors []*record.Selector) uses {
	return uses{selectors: selectors, byName: map[string]*use{}}
}

func (u *uses) of(name string) *use {
	slot := &u.recent[hashAddress(name)%uint64(len(u.recent))]
	if !identical(slot.name, name) || slot.use == nil {
		found := u.lookUp(name)
		if found == &u.passing {
			return found
		}
		slot.name, slot.use = name, found
	}
	return slot.use
}

func (u *uses) lookUp(name string) *use {
	const mostNames = 10_000 // names can be ids, without end
	found := u.byName[name]
	switch {
	case found != nil:
	case len(u.byName) < mostNames:
		found = u.newUse(name)
		u.byName[name] = found
	case record.Affecting(u.selectors)(name):
		found = u.newUse(name)
	default:
		found, u.passing.name = &u.passing, name
	}
	return found
}

func (u *uses) newUse(name string) *use {
	made := &use{name: name}
	for i, selector := range u.selectors {
		if selector.Affected(name) {
			through, ok := selector.Through(name)
			made.routes = append(made.routes, route{through, i})
			made.tangles = made.tangles || !ok
		}
	}
	return made
}
