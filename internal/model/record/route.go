package record

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Route leads a selector from an attribute to its value, in a record that has no other attribute that affects it.
type Route struct {
	// Path is where the value is, and Name spells that.
	Path stream.Path
	Name string

	selector *Selector
	below    stream.Path
}

// Through returns the route from an attribute. ok is false unless exactly one reading of s lies at or below it.
func (s *Selector) Through(name string) (route Route, ok bool) {
	start, err := stream.ParsePath(name)
	for _, at := range s.places {
		if !affects(name, at.name) {
			continue
		}
		if ok || err != nil || !at.path.HasPrefix(start) {
			return route, false
		}
		route, ok = Route{at.path, at.name, s, at.path[len(start):]}, true
	}
	return route, ok
}

// IsWhole reports whether the value is all of the attribute.
func (r *Route) IsWhole() bool { return len(r.below) == 0 }

// Read is Selector.Locate, given the attribute's value.
func (r *Route) Read(attr value.Value) (value.Value, stream.Path) {
	if !r.IsWhole() {
		if attr.Kind() < value.Array {
			return value.Value{}, nil
		}
		if attr = value.Of(value.Get(attr.JSON(), r.below)); attr.Kind() == value.Absent {
			return attr, nil
		}
	}
	r.selector.matched = true
	return attr, r.Path
}

// Name spells the preferred reading of s, which is no key part. It is the same string each time, which a record finds quickest.
func (s *Selector) Name() string { return s.places[0].name }

// NameOf is Name for any reading.
func (s *Selector) NameOf(path stream.Path) string {
	for _, at := range s.places {
		if slices.Equal(at.path, path) {
			return at.name
		}
	}
	return path.String()
}

// OfKey returns the part of a key that s stands for, if s IsKeyPart.
func (s *Selector) OfKey(key string) string { return s.ofKey(key) }
