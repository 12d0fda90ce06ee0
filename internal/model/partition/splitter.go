package partition

import (
	"errors"
	"slices"
	"strings"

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

// ErrTooLarge is wrapped by the error for attributes that would not fit on a line.
var ErrTooLarge = errors.New("is larger than the limit of 64 MiB; choose rules that make fewer attributes, or split it into several records")

// split returns a value's attributes in the value's order. It gives up, and ok
// is false, once they take more than limit bytes or at a leaf that lies in no
// chosen place. In the second case, uncovered is the path of that leaf.
func split[G guide[G]](whole []byte, g G, limit int) (attrs []stream.Attr, uncovered stream.Path, ok bool) {
	s := splitter[G]{room: limit}
	if _, ok := s.visit(whole, g, false); s.room < 0 {
		return nil, nil, false
	} else if !ok {
		return nil, s.path, false
	}
	return slices.DeleteFunc(s.attrs, func(attr stream.Attr) bool { return attr.Value == nil }), nil, true
}

type splitter[G guide[G]] struct {
	path  stream.Path
	attrs []stream.Attr
	room  int // the bytes left for more attributes
}

// visit splits the value at s.path, and returns what is left of it for the
// attribute above, or nil. If ok is false, there is no room left or s.path leads
// to an uncovered leaf.
func (s *splitter[G]) visit(v []byte, g G, owned bool) (rest []byte, ok bool) {
	g, chosen := g.choose(v, len(s.path), owned)
	if chosen {
		// The slot is taken first so that attributes come in the value's order.
		slot := len(s.attrs)
		name := s.path.String()
		if len(s.path) == 1 { // then the name may share v's memory
			name = strings.Clone(name)
		}
		s.attrs = append(s.attrs, stream.Attr{Name: name})
		if rest, ok = s.prune(v, g, true); rest != nil {
			s.attrs[slot].Value, s.room = rest, s.room-len(name)-len(rest)-len(`"":,`)
		}
		return nil, ok && s.room >= 0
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
	var kept value.Builder
	var below G
	for step, child := range value.Distinct(v) {
		s.path, below = append(s.path, step), g.follow(step, depth, below)
		if child, ok = s.visit(child, below, owned); !ok {
			return nil, false
		}
		if s.path = s.path[:depth]; child == nil {
			continue
		}
		if kept.Len() == 0 {
			kept = value.NewBuilder(value.KindOf(v), len(v)+len("null,"))
		}
		// Null holds the place of the elements that were taken before this one.
		for kept.Len()+1 < step.Position {
			kept.Add(step, nil)
		}
		kept.Add(step, child)
	}
	if kept.Len() == 0 {
		return nil, true
	}
	return kept.Close(), true
}
