package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

func isOfStream(path string) bool { return path == "@time" || path == "@op" }

func isKeyPart(path string) bool { return slices.Contains([]string{"@key", "@class", "@id"}, path) }

// isOfValue reports whether a path is read from a record's value.
func isOfValue(path string) bool { return path != "" && !isOfStream(path) && !isKeyPart(path) }

// pathsOf returns the paths that items read from a record's value, outside the calls of an operator, if one is named.
func pathsOf(items []*item, outside string) (paths []string) {
	for _, it := range items {
		visit(it.tree, func(n *node) bool {
			if n.Kind == expression.Path && isOfValue(n.Text) {
				paths = append(paths, n.Text)
			}
			return outside == "" || callOf(n).operator != outside
		})
	}
	return distinct(paths)
}

// fieldNamed returns the path of the top-level field that nu finds by this literal name.
func fieldNamed(heading string) string { return stream.Path{{Field: heading}}.String() }

// firstNames returns the top-level fields in which a path may be found: temp and temp.C for temp.C.
func firstNames(path string) (names []string) {
	selector, err := record.ParseSelector(path)
	if err != nil {
		return nil
	}
	for _, reading := range selector.Paths() {
		names = append(names, reading[0].Field)
	}
	return names
}

// A places counts paths, so as to find those that overlap without comparing every pair.
type places struct{ at, below map[string]int }

func placesOf(paths []string) places {
	p := places{map[string]int{}, map[string]int{}}
	for _, path := range paths {
		place := dotted(path)
		p.at[place]++
		for _, parent := range parents(place) {
			p.below[parent]++
		}
	}
	return p
}

// overlapping counts the paths that are at, above or below a path.
func (p places) overlapping(path string) int {
	place := dotted(path)
	n := p.at[place] + p.below[place]
	for _, parent := range parents(place) {
		n += p.at[parent]
	}
	return n
}

// dotted spells alike the paths that may name one value, such as a.b and ["a.b"].
// It takes a[1] for all of a, since writing there would also replace an object a.
func dotted(path string) string {
	if position := positionPattern.FindStringIndex(path); position != nil && position[0] > 0 {
		path = path[:position[0]]
	}
	return strings.TrimPrefix(dots.Replace(path), ".")
}

var positionPattern = regexp.MustCompile(`\[\d`)

var dots = strings.NewReplacer(`["`, ".", `"]`, "", "[", ".", "]", "")

func parents(place string) (all []string) {
	for i := 1; i < len(place); i++ {
		if place[i] == '.' {
			all = append(all, place[:i])
		}
	}
	return all
}
