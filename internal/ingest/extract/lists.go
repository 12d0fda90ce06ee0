package extract

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/base/shell"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A List is where a document could hold its records.
type List struct {
	Pattern stream.Path
	Shape   Shape
	Count   int
}

// A Shape is how a List holds its records.
type Shape int

// The shapes. Those after Keyed are less likely to be a feed's records.
const (
	Objects Shape = iota // an array of objects, or of rows
	Keyed                // an object of objects, keyed by id
	Columns              // an object with an array for each column
	KeyedValues
	Values
)

// Lists returns the places where a document could hold its records: the likeliest shapes first, and then the outermost and largest.
func Lists(document []byte) (lists []List) {
	const mostFields, mostLists = 100, 50
	add := func(at stream.Path, shape Shape) {
		p := List{Pattern: at, Shape: shape}
		for _, holder := range value.Find(document, at) {
			p.Count += value.Count(holder)
		}
		lists = append(lists, p)
	}
	var walk func(at stream.Path, v []byte)
	walk = func(at stream.Path, v []byte) {
		switch {
		case len(at) > 5 || len(lists) >= mostLists || value.IsLeaf(v):
		case holdsColumns(v):
			add(at, Columns)
		case isKeyed(v):
			add(at, Keyed)
			if value.Count(v) > 3 { // a few alike objects may be mere sections
				break
			}
			fallthrough
		case value.KindOf(v) == value.Object:
			if holdsLikeValues(v) {
				add(at, KeyedValues)
			}
			walked := 0
			for step, field := range value.Distinct(v) {
				if walked++; walked > mostFields {
					break
				}
				walk(at.Child(step), field)
			}
		case value.KindOf(v[1:]) == value.Object: // its first element
			add(at, Objects)
			walk(at.Child(stream.Step{Position: stream.AnyPosition}), value.Get(v, stream.Path{{Position: 1}}))
		case IsPages(v):
			add(at.Child(stream.Step{Position: stream.AnyPosition}), Objects)
		case holdsRows(at, v):
			add(at, Objects)
		case holdsLikeValues(v) && value.KindOf(v[1:]) == value.String:
			add(at, Values)
		}
	}
	walk(nil, document)
	nested := func(p List) int { return strings.Count(p.Pattern.String(), "[*]") }
	slices.SortStableFunc(lists, func(a, b List) int {
		return cmp.Or(int(max(a.Shape, Keyed)-max(b.Shape, Keyed)), nested(a)-nested(b), b.Count-a.Count)
	})
	return lists
}

// IsPages reports whether v is an array of arrays of objects.
func IsPages(v []byte) bool { return bytes.HasPrefix(v, []byte("[[{")) }

// holdsLikeValues reports whether v has three or more plain values of one kind, and nothing else.
func holdsLikeValues(v []byte) bool {
	count, kind := 0, value.Null
	for _, child := range value.Children(v) {
		if value.IsMissing(child) {
			continue
		}
		if value.KindOf(child) >= value.Array || count > 0 && value.KindOf(child) != kind {
			return false
		}
		count, kind = count+1, value.KindOf(child)
	}
	return count >= 3
}

// holdsColumns reports whether v is an object of several arrays of plain values, all of one length.
func holdsColumns(v []byte) bool {
	columns, length := 0, 0
	for step, child := range value.Children(v) {
		if step.Position > 0 || value.KindOf(child) != value.Array || value.IsLeaf(child) || value.KindOf(child[1:]) >= value.Array || columns > 0 && value.Count(child) != length {
			return false
		}
		columns, length = columns+1, value.Count(child)
	}
	return columns > 1
}

// Transposing returns the flag that makes a table of the parallel arrays at a path.
func Transposing(at stream.Path) string {
	filter := ""
	for _, step := range at {
		switch {
		case step.Position == stream.AnyPosition:
			filter += ".[] | "
		case step.Position > 0:
			filter += fmt.Sprintf(".[%d] | ", step.Position-1)
		default:
			filter += fmt.Sprintf(".%s | ", jsontext.Quote(step.Field))
		}
	}
	command := "jq " + shell.Quote(filter+"[keys_unsorted] + ([.[]] | transpose)")
	if simple := strings.ReplaceAll(command, `"`, ""); !slices.ContainsFunc(at, needsQuotes) {
		return `--through "` + simple + `"`
	}
	return "--through " + shell.Quote(command)
}

func needsQuotes(step stream.Step) bool {
	return step.Position == 0 && (step.Field == "" || strings.Trim(strings.ToLower(step.Field), "abcdefghijklmnopqrstuvwxyz_") != "")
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
		if value.KindOf(member) != value.Object || count < 3 && holdsColumns(member) {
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
