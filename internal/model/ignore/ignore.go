// Package ignore is --ignore: the paths that a class never stores, such as secrets.
//
//	ignored, err := ignore.Parse([]string{"spec.containers[*].env", "**.token"})
//	stored := ignored.Remove(record)
package ignore

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// anyDepth starts a path that matches at any depth.
const anyDepth = "**."

// A Set is some ignored paths. It is not safe for concurrent use.
type Set struct{ rooted, deep []*record.Selector }

// Parse reads paths, which may hold [*] or start with **. Its error is a usage error.
func Parse(texts []string) (*Set, error) {
	s := &Set{}
	for _, text := range texts {
		rest, deep := strings.CutPrefix(text, anyDepth)
		if rest == "" || slices.Contains([]string{"@key", "@class", "@id"}, rest) { // here they are fields, as in JSON-LD
			rest = `["` + rest + `"]`
		}
		selector, err := record.ParsePatternSelector(rest)
		if err != nil {
			return nil, err
		}
		selector.Text = text
		if path := selector.Path(); len(path) == 1 && path[0].Position > 0 { // a cell of a row that came as an array
			selector.Else(stream.Path{{Field: fmt.Sprint("column", path[0].Position)}})
		}
		if deep {
			s.deep = append(s.deep, selector)
		} else {
			s.rooted = append(s.rooted, selector)
		}
	}
	return s, nil
}

// IsEmpty reports whether s ignores nothing.
func (s *Set) IsEmpty() bool { return len(s.rooted)+len(s.deep) == 0 }

// Remove returns a record without what is ignored.
func (s *Set) Remove(v []byte) []byte {
	return removeDeep(removeAt(v, s.rooted), s.deep)
}

// Drops reports whether Remove takes a whole top-level field of this name.
func (s *Set) Drops(name string) bool {
	return value.IsLeaf(s.Remove(value.Join(value.Object, []value.Member{{Step: stream.Step{Field: name}}})))
}

func removeAt(v []byte, selectors []*record.Selector) []byte {
	var patterns []stream.Path
	for _, selector := range selectors {
		if pattern := selector.MatchIn(v); pattern != nil {
			patterns = append(patterns, pattern)
		}
	}
	return value.Remove(v, patterns...)
}

func removeDeep(v []byte, selectors []*record.Selector) []byte {
	if len(selectors) == 0 || value.IsLeaf(v) || !mayHold(v, selectors) {
		return v
	}
	kept := value.NewBuilder(value.KindOf(v), len(v))
	for step, child := range value.Children(removeAt(v, selectors)) {
		// A table has flattened paths as its names, such as user.token.
		isFlattened := func(s *record.Selector) bool { return strings.HasSuffix(step.Field, s.Text[len("**"):]) }
		if !slices.ContainsFunc(selectors, isFlattened) {
			kept.Add(step, removeDeep(child, selectors))
		}
	}
	return kept.Close()
}

// mayHold rules out most values without walking them. A name may be spelled with escapes.
func mayHold(v []byte, selectors []*record.Selector) bool {
	return bytes.IndexByte(v, '\\') >= 0 || slices.ContainsFunc(selectors, func(s *record.Selector) bool {
		return bytes.Contains(v, []byte(s.Path()[0].Field))
	})
}

// Hides reports whether the last name of a path is that of an ignored one.
func (s *Set) Hides(path stream.Path) bool { return s.endsIn(path[len(path)-1].Field) }

// Preview is value.Preview for any part of the input. Where a record starts in it may be
// unknown, so it hides every field that has the last name of an ignored path.
func (s *Set) Preview(v []byte) string {
	if s.IsEmpty() {
		return value.Preview(v)
	}
	return value.Preview(s.mask(v, func([]byte) {}))
}

// Conceal returns an error about a record without the ignored values that its text quotes.
func (s *Set) Conceal(err error, record []byte) error {
	if err == nil || s.IsEmpty() {
		return err
	}
	text := err.Error()
	s.mask(record, func(secret []byte) {
		for _, shown := range []string{value.Preview(secret), string(value.Text(secret))} {
			if len(shown) > 3 { // a shorter one is as likely a part of the message
				text = strings.ReplaceAll(text, shown, "…")
			}
		}
	})
	if text == err.Error() {
		return err
	}
	return errors.New(text)
}

// mask replaces the values that may be ignored, and passes each to hide. The cells of a row that is an array have no names yet, so any may be.
func (s *Set) mask(v []byte, hide func([]byte)) []byte {
	if value.IsLeaf(v) {
		return v
	}
	masked := value.NewBuilder(value.KindOf(v), len(v))
	for step, child := range value.Children(v) {
		if step.Position == 0 && s.endsIn(step.Field) || step.Position > 0 && value.IsLeaf(child) {
			hide(child)
			masked.Add(step, []byte(`"…"`))
		} else {
			masked.Add(step, s.mask(child, hide))
		}
	}
	return masked.Close()
}

func (s *Set) endsIn(name string) bool {
	name = name[strings.LastIndexByte(name, '.')+1:]
	for _, selector := range slices.Concat(s.rooted, s.deep) {
		for _, path := range selector.Paths() {
			if names := fieldsOf(path); len(names) > 0 && names[len(names)-1] == name {
				return true
			}
		}
	}
	return false
}

// fieldsOf returns the names in a path, with those in a flattened one apart.
func fieldsOf(path stream.Path) (names []string) {
	for _, step := range path {
		if step.Position == 0 {
			names = append(names, strings.Split(step.Field, ".")...)
		}
	}
	return names
}
