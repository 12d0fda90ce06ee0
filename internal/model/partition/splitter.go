package partition

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A guide stands at one place in a value, depth steps down, and tells a
// splitter which places from there on become attributes. G is its own type.
type guide[G any] interface {
	// choose reports whether v, the value here, becomes an attribute, and returns
	// the guide for its inside. owned tells whether a place above is an attribute.
	choose(v []byte, depth int, owned bool) (inside G, chosen bool)
	// follow returns the guide one step further down. It may reuse spare's memory.
	follow(step stream.Step, depth int, spare G) G
	// goesDeeper reports whether any place below this one may be chosen.
	goesDeeper() bool
}

// split returns a value's attributes in the value's order, or else the path of
// the first leaf that lies in no chosen place.
func split[G guide[G]](whole []byte, g G) (attrs []stream.Attr, uncovered stream.Path) {
	var s splitter[G]
	if _, ok := s.visit(whole, g, false); !ok {
		return nil, s.path
	}
	return slices.DeleteFunc(s.attrs, func(attr stream.Attr) bool { return attr.Value == nil }), nil
}

type splitter[G guide[G]] struct {
	path  stream.Path
	attrs []stream.Attr
}

// visit splits the value at s.path, and returns what is left of it for the
// attribute above, or nil. If ok is false, s.path leads to an uncovered leaf.
func (s *splitter[G]) visit(v []byte, g G, owned bool) (rest []byte, ok bool) {
	g, chosen := g.choose(v, len(s.path), owned)
	if chosen {
		// The slot is taken first so that attributes come in the value's order.
		slot := len(s.attrs)
		s.attrs = append(s.attrs, stream.Attr{Name: s.path.String()})
		rest, ok = s.prune(v, g, true)
		s.attrs[slot].Value = rest
		return nil, ok
	}
	if value.IsLeaf(v) && !owned && len(s.path) > 0 {
		return nil, false
	}
	return s.prune(v, g, owned)
}

// prune returns v without the attributes that the guide chooses inside it.
func (s *splitter[G]) prune(v []byte, g G, owned bool) (rest []byte, ok bool) {
	if value.IsLeaf(v) || owned && !g.goesDeeper() {
		return v, true
	}
	depth := len(s.path)
	var kept []value.Member
	var below G
	for _, member := range value.Members(v) {
		s.path, below = append(s.path, member.Step), g.follow(member.Step, depth, below)
		if member.Value, ok = s.visit(member.Value, below, owned); !ok {
			return nil, false
		}
		if s.path = s.path[:depth]; member.Value != nil {
			// Null holds the place of the elements that were taken before this one.
			for len(kept)+1 < member.Step.Position {
				kept = append(kept, value.Member{})
			}
			kept = append(kept, member)
		}
	}
	if len(kept) == 0 {
		return nil, true
	}
	return value.Join(value.KindOf(v), kept), true
}
