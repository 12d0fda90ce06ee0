package record

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// Names collects the paths that occur in some data, up to a fixed effort, in
// order to suggest one.
type Names struct {
	paths  map[string]bool
	effort int
	keyed  bool // @key, @class and @id can be read beside them
}

// Learn notes an attribute's name, and the paths inside its value.
func (n *Names) Learn(name string, v []byte) {
	const mostEffort, mostPaths = 20_000, 2_000
	if n.effort++; n.effort > mostEffort || len(n.paths) > mostPaths {
		return
	}
	n.Add(name)
	for step, child := range value.Children(v) {
		if step.Position > 1 || n.effort > mostEffort {
			break
		}
		n.Learn(Under(name, strings.Clone(stream.Path{step}.String())), child)
	}
}

// IsEmpty reports whether no name is known.
func (n *Names) IsEmpty() bool { return len(n.paths) == 0 }

// HasAny reports whether a known name passes a test.
func (n *Names) HasAny(test func(path string) bool) bool {
	for path := range n.paths {
		if test(path) {
			return true
		}
	}
	return false
}

// Add notes one name.
func (n *Names) Add(path string) {
	if n.paths == nil {
		n.paths = map[string]bool{}
	}
	if path != "" && len(path) < 200 && !n.paths[path] {
		n.paths[strings.Clone(path)] = true
	}
}

// Suggest returns a hint about the known path nearest to s, or "".
func (n *Names) Suggest(s *Selector) string {
	if strings.Contains(s.Text, "[]") {
		return "; what jq writes as [] is [*] here"
	}
	hint := fault.Suggest(s.Text, slices.Collect(maps.Keys(n.paths)))
	if n.keyed && keyParts["@"+s.Text] != nil {
		return "; for the record's own, write @" + s.Text + strings.Replace(hint, "; ", ", or ", 1)
	}
	if name, quoted := strings.CutPrefix(s.Text, `["`); hint == "" && quoted && name[stream.BareNameLen(name):] == `"]` {
		return "; for a list of one string, write " + strings.TrimSuffix(s.Text, "]") + ",]"
	}
	if s.notAPath != "" && (hint == "" || n.isFormula(s) && !n.HasNearMiss(s.Text)) {
		return "; it is not a valid path either: " + s.notAPath
	}
	return hint
}

// Report warns once of each selector that has not matched.
func (n *Names) Report(warn fault.Warn, selectors ...*Selector) {
	reported := map[string]bool{}
	for _, s := range selectors {
		if !s.matched && !reported[s.Text] {
			reported[s.Text] = true
			warn.About(fault.NoPath, s.Text, "no record has %s%s", s.Text, n.Suggest(s))
		}
	}
}

// isMistake reports whether s, which matched nothing, was surely meant as something else.
func (n *Names) isMistake(s *Selector) bool {
	if strings.Contains(s.Text, "[]") || n.isFormula(s) || n.keyed && keyParts["@"+s.Text] != nil {
		return true
	}
	return n.HasNearMiss(s.Text) || n.HasNearMiss(s.Path().String())
}

// isFormula reports whether s is no path, but has a known field in it, as day[0:7] and 2*load have.
func (n *Names) isFormula(s *Selector) bool {
	words := strings.FieldsFunc(s.Text, func(c rune) bool { return stream.BareNameLen(string(c)) == 0 })
	return s.notAPath != "" && slices.ContainsFunc(words, func(word string) bool { return n.paths[word] })
}

var lastPosition = regexp.MustCompile(`\[\d+\]$`)

// HasNearMiss reports whether a known path is so close to this one that it was surely meant.
func (n *Names) HasNearMiss(path string) bool {
	if list := lastPosition.ReplaceAllString(path, ""); !n.paths[list] { // tag[1] is a slip for tags[1]
		path = list
	}
	for known := range n.paths {
		if isNearMiss(path, known) {
			return true
		}
	}
	return false
}

// isNearMiss reports whether a path is a known one but for its case, its punctuation, the
// steps before it, or a slip or two. It is stricter than a suggestion, since it stops a query.
func isNearMiss(path, known string) bool {
	keep := func(text string, wanted func(rune) bool) string {
		return strings.Map(func(c rune) rune {
			if wanted(c) {
				return unicode.ToLower(c)
			}
			return -1
		}, text)
	}
	isSignificant := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
	if keep(path, isSignificant) == keep(known, isSignificant) || strings.HasSuffix(known, "."+path) {
		return true
	}
	last := strings.LastIndexAny(path, ".[") + 1
	if last > 0 && keep(path, unicode.IsLetter) == keep(known, unicode.IsLetter) { // status.500 is no slip for status.200
		return false
	}
	for last > 0 && strings.HasSuffix(known, path[last-1:]) { // judge by the step that differs: native.fra.name is no slip for native.ita.name
		path, known = path[:last-1], strings.TrimSuffix(known, path[last-1:])
		last = strings.LastIndexAny(path, ".[") + 1
	}
	sorted := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
	path, known = strings.ToLower(path), strings.ToLower(known)
	switch length := len(path) - last; levenshtein.ComputeDistance(path, known) {
	case 1:
		return length >= 4 || length == 3 && last == 0 // only at the top level do we know every name
	case 2:
		return length >= 6 || length >= 3 && slices.Equal(sorted(path), sorted(known))
	}
	return false
}
