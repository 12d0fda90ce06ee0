package entity

import (
	"bytes"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
)

// normalize gives equal entities one form, also those that another program wrote.
func (e *entity) normalize() {
	e.Classes, e.Data = union(e.Classes, nil), value.Canonical(e.Data)
	if e.Invalidated && (e.Deleted == nil || *e.Deleted < e.Added) {
		e.Deleted = new(e.Added)
	}
	e.Invalidated = e.Deleted != nil && *e.Deleted >= e.Added
	e.Relations = joinRelations(e.Relations)
	cache := e.Cache
	e.Cache = nil
	for kind, copies := range cache {
		for target, c := range copies {
			e.setCopy(kind, target, cached{Data: value.Canonical(c.held()), Modified: c.Modified})
		}
	}
	e.showCopies()
}

// join takes in another replica of e. Both are normal, and e stays so. Every
// part is a maximum or a union, or follows from those, which is why the order of
// joins cannot matter.
func (e *entity) join(other *entity) {
	e.Classes = union(e.Classes, other.Classes)
	if beats(other.Data, other.Modified.Content, e.Data, e.Modified.Content) {
		e.Data, e.Modified.Content = other.Data, other.Modified.Content
	}
	e.Added = max(e.Added, other.Added)
	if e.Deleted == nil || other.Deleted != nil && *other.Deleted > *e.Deleted {
		e.Deleted = other.Deleted
	}
	e.Invalidated = e.Deleted != nil && *e.Deleted >= e.Added
	e.Modified.Any = max(e.Modified.Any, other.Modified.Any)
	e.Modified.Relations = max(e.Modified.Relations, other.Modified.Relations)
	e.Modified.Cache = max(e.Modified.Cache, other.Modified.Cache)
	e.Relations = joinRelations(append(e.Relations, other.Relations...))
	for kind, copies := range other.Cache {
		for target, c := range copies {
			if own, ok := e.Cache[kind][target]; !ok || beats(c.held(), c.Modified, own.held(), own.Modified) {
				e.setCopy(kind, target, c)
			}
		}
	}
	e.showCopies()
}

// showCopies hides the copies whose relations are all invalidated, and shows the others.
func (e *entity) showCopies() {
	if len(e.Cache) == 0 {
		return
	}
	related := map[edge]bool{}
	for _, r := range e.Relations {
		if r.Direction != backward {
			either := edge{Kind: r.Kind, Target: r.Target}
			related[either] = related[either] || !r.Invalidated
		}
	}
	for kind, copies := range e.Cache {
		for target, c := range copies {
			valid, listed := related[edge{Kind: kind, Target: target}]
			copies[target] = newCached(c.held(), c.Modified, valid || !listed)
		}
	}
}

// beats prefers the later value, and of two as late the greater.
func beats(data []byte, at stamp, other []byte, otherAt stamp) bool {
	if at != otherAt {
		return at > otherAt
	}
	return !bytes.Equal(data, other) && value.Compare(data, other) > 0
}

// joinRelations keeps each relation once, invalidated if any of its replicas is.
func joinRelations(all []relation) []relation {
	slices.SortFunc(all, compareRelations)
	joined := all[:0]
	for _, r := range all {
		if len(joined) == 0 || compareRelations(joined[len(joined)-1], r) != 0 {
			joined = append(joined, r)
		}
		last := &joined[len(joined)-1]
		last.Classes, last.Invalidated = union(last.Classes, r.Classes), last.Invalidated || r.Invalidated
	}
	return joined
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
