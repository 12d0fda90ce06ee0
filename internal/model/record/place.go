package record

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/stream"
)

// A place is a path with the spellings that lookups compare.
type place struct {
	path      stream.Path
	name, top string
}

func newPlace(path stream.Path) *place {
	fixed := path // a pattern depends on all that lies above its first [*]
	if i := slices.Index(path, stream.Step{Position: stream.AnyPosition}); i >= 0 {
		fixed = path[:i]
	}
	return &place{path, fixed.String(), path[:min(1, len(path))].String()}
}

// affects reports whether an attribute can change what is read at a path. It
// may say so needlessly, but never misses.
func affects(attr, path string) bool {
	n := 0
	for n < len(attr) && n < len(path) && attr[n] == path[n] {
		n++
	}
	switch {
	case n == len(attr):
		return startsStep(path, n)
	case n == len(path):
		return startsStep(attr, n)
	case startsPosition(attr, n) || startsPosition(path, n):
		return true // one makes an array of what the other takes for an object
	}
	open := n - 1
	for open >= 0 && attr[open]-'0' <= 9 {
		open--
	}
	inAttr, inPath := startsPosition(attr, open), startsPosition(path, open)
	if inAttr && inPath {
		// Another element matters only by leaving null at this one.
		return strings.IndexByte(path[open:], ']') == len(path[open:])-1
	}
	return inAttr || inPath
}

func startsStep(name string, i int) bool {
	return i == 0 || i == len(name) || name[i] == '.' || name[i] == '['
}

func startsPosition(name string, i int) bool {
	return i >= 0 && i+1 < len(name) && name[i] == '[' && name[i+1]-'0' <= 9
}

// Covers reports whether the attribute name lies at or below the path.
func Covers(path, name string) bool {
	return strings.HasPrefix(name, path) && startsStep(name, len(path))
}

// Under spells the path name as it reads below prefix. Either may be empty.
func Under(prefix, name string) string {
	if prefix == "" || name == "" || name[0] == '[' {
		return prefix + name
	}
	return prefix + "." + name
}
