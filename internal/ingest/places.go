package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A place is where a document could hold its records.
type place struct {
	pattern stream.Path
	keyed   bool // it is an object keyed by id, and not an array
	count   int
}

// placesIn returns a document's arrays of objects or rows, and its objects keyed by id, the outermost and largest first.
func placesIn(document []byte) (places []place) {
	const mostFields, mostPlaces = 100, 50
	add := func(at stream.Path, keyed bool) {
		p := place{pattern: at, keyed: keyed}
		for _, holder := range value.Find(document, at) {
			p.count += value.Count(holder)
		}
		places = append(places, p)
	}
	var walk func(at stream.Path, v []byte)
	walk = func(at stream.Path, v []byte) {
		switch {
		case len(at) > 5 || len(places) >= mostPlaces || value.IsLeaf(v):
		case isKeyed(v):
			add(at, true)
			if value.Count(v) > 3 { // a few alike objects may be mere sections
				break
			}
			fallthrough
		case value.KindOf(v) == value.Object:
			walked := 0
			for step, field := range value.Distinct(v) {
				if walked++; walked > mostFields {
					break
				}
				walk(at.Child(step), field)
			}
		case value.KindOf(v[1:]) == value.Object: // its first element
			add(at, false)
			walk(at.Child(stream.Step{Position: stream.AnyPosition}), value.Get(v, stream.Path{{Position: 1}}))
		case holdsRows(at, v):
			add(at, false)
		}
	}
	walk(nil, document)
	nested := func(p place) int { return strings.Count(p.pattern.String(), "[*]") }
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Or(nested(a)-nested(b), b.count-a.count) })
	return places
}

// holdsRows tells an array of rows from one of coordinates, by its name and its first cell.
func holdsRows(at stream.Path, v []byte) bool {
	first := value.Get(v, stream.Path{{Position: 1}, {Position: 1}})
	if first == nil || slices.Contains(at, stream.Step{Field: "coordinates"}) {
		return false
	}
	kind := value.KindOf(first)
	return kind != value.Array && kind != value.Object && (kind != value.Number || isInteger(string(first)))
}

// isKeyed reports whether v is an object of several objects, most of which share a field with the one before.
func isKeyed(v []byte) bool {
	if value.KindOf(v) != value.Object {
		return false
	}
	count, alike, fields := 0, 0, map[string]int{} // each field's last member
	for _, member := range value.Children(v) {
		if value.KindOf(member) != value.Object {
			return false
		}
		count++
		shares := false
		for step := range value.Children(member) {
			shares = shares || count > 1 && fields[step.Field] == count-1
			fields[step.Field] = count
		}
		if shares {
			alike++
		}
	}
	return alike > 0 && 2*alike >= count-1
}
