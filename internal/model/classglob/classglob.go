// Package classglob reads the values of --class. Each is the name of a class, or a pattern
// with *, ? and [a-z] as in a shell. No name has those characters, so none needs escaping.
package classglob

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// A List chooses the classes that match any of its names and patterns. An empty one chooses all.
type List []string

// Parse returns a usage error for a pattern that is malformed.
func Parse(texts []string) (List, error) {
	for _, text := range texts {
		if _, err := path.Match(text, ""); err != nil {
			return nil, fault.Usage("%.100q is no class and no pattern; write one such as 'host-*' or 'rack[1-4]'", text)
		}
	}
	return texts, nil
}

// IsPattern reports whether text can match more than one name.
func IsPattern(text string) bool { return strings.ContainsAny(text, "*?[") }

// Match reports whether a name or pattern chooses a class.
func Match(text, class string) bool {
	if !IsPattern(text) {
		return text == class
	}
	matches, _ := path.Match(strings.ReplaceAll(text, "[!", "[^"), class) // Parse has checked it
	return matches
}

// MatchAny reports whether a name or pattern chooses any of the classes.
func MatchAny(text string, classes []string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return Match(text, class) })
}

// Has reports whether the list chooses a class.
func (l List) Has(class string) bool {
	return len(l) == 0 || slices.ContainsFunc(l, func(text string) bool { return Match(text, class) })
}

// Among returns those of the classes that the list chooses.
func (l List) Among(classes []string) []string {
	return slices.DeleteFunc(slices.Clone(classes), func(class string) bool { return !l.Has(class) })
}

// Names returns the list without its patterns.
func (l List) Names() []string { return slices.DeleteFunc(slices.Clone(l), IsPattern) }

// Check returns an error for the first name or pattern that chooses none of the known classes.
func (l List) Check(known []string) error {
	for _, text := range l {
		if !MatchAny(text, known) {
			return errors.New("there is no class " + text + fault.Suggest(text, known))
		}
	}
	return nil
}
