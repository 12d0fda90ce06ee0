package extract

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A List is where a document could hold its records.
type List struct {
	Pattern stream.Path
	Keyed   bool // it is an object keyed by id, and not an array
	Count   int
}

// Lists returns a document's arrays of objects or rows, and its objects keyed by id, the outermost and largest first.
func Lists(document []byte) (lists []List) {
	const mostFields, mostLists = 100, 50
	add := func(at stream.Path, keyed bool) {
		p := List{Pattern: at, Keyed: keyed}
		for _, holder := range value.Find(document, at) {
			p.Count += value.Count(holder)
		}
		lists = append(lists, p)
	}
	var walk func(at stream.Path, v []byte)
	walk = func(at stream.Path, v []byte) {
		switch {
		case len(at) > 5 || len(lists) >= mostLists || value.IsLeaf(v):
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
	nested := func(p List) int { return strings.Count(p.Pattern.String(), "[*]") }
	slices.SortStableFunc(lists, func(a, b List) int { return cmp.Or(nested(a)-nested(b), b.Count-a.Count) })
	return lists
}

// holdsRows tells an array of rows from one of coordinates, by its name and its first cell.
func holdsRows(at stream.Path, v []byte) bool {
	first := value.Get(v, stream.Path{{Position: 1}, {Position: 1}})
	if first == nil || slices.Contains(at, stream.Step{Field: "coordinates"}) {
		return false
	}
	kind := value.KindOf(first)
	return kind != value.Array && kind != value.Object && (kind != value.Number || !bytes.ContainsAny(first, ".eE"))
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
