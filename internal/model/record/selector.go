package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Selector is a path as a user types it. Besides a real path it can be
// @key, @class or @id, or start with the literal name of a top-level field,
// such as "Max Temp" or "temp.C".
type Selector struct {
	Text string

	ofKey    func(key string) string
	places   []*place // its readings, the preferred one first
	notAPath string   // why it can only be a literal name
	matched  bool
}

var keyParts = map[string]func(string) string{
	"@key":   func(key string) string { return key },
	"@class": func(key string) string { class, _ := stream.SplitKey(key); return class },
	"@id":    func(key string) string { _, id := stream.SplitKey(key); return id },
}

// ParseSelector reads a path from an argument. Its error is a usage error.
func ParseSelector(text string) (*Selector, error) { return parseSelector(text, 0, stream.ParsePath) }

// ParsePatternSelector also accepts [*]. Read such a selector with Match or MatchIn.
func ParsePatternSelector(text string) (*Selector, error) {
	return parseSelector(text, 0, stream.ParsePattern)
}

// ParseClassPath reads Class.PATH, such as Player.score. Its error is a usage error.
func ParseClassPath(text string) (class string, path *Selector, err error) {
	return parseClassPath(text, stream.ParsePath)
}

// ParseClassPattern is ParseClassPath, but also accepts [*].
func ParseClassPattern(text string) (class string, pattern *Selector, err error) {
	return parseClassPath(text, stream.ParsePattern)
}

func parseClassPath(text string, parse func(string) (stream.Path, error)) (string, *Selector, error) {
	n := stream.BareNameLen(text)
	path, dotted := strings.CutPrefix(text[n:], ".")
	if n == 0 || path == "" || !dotted && path[0] != '[' {
		return "", nil, fault.At(text, n, "expected a class, a dot and a path, as in User.email")
	}
	selector, err := parseSelector(text, len(text)-len(path), parse)
	return text[:n], selector, err
}

// parseSelector reads arg from start on. An error shows all of arg.
func parseSelector(arg string, start int, parse func(string) (stream.Path, error)) (*Selector, error) {
	text := arg[start:]
	s := &Selector{Text: text, ofKey: keyParts[text]}
	if s.ofKey != nil {
		s.matched = true
		return s, nil
	}
	path, err := parse(text)
	if bad, ok := errors.AsType[*stream.PathError](err); ok && bad.BadPosition {
		if strings.HasPrefix(text[bad.Offset:], "[*]") {
			bad.Reason += ", or make a record of each element with pi --unnest"
		}
		return nil, fault.InPath(arg, start, err)
	} else if ok {
		s.notAPath = bad.Reason
	} else {
		s.places = append(s.places, newPlace(path))
	}
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], ".[") {
		below, err := parse("x" + text[end:])
		if err != nil {
			continue
		}
		if literal := slices.Concat(stream.Path{{Field: text[:end]}}, below[1:]); !slices.Equal(literal, path) {
			s.places = append(s.places, newPlace(literal))
		}
	}
	return s, nil
}

// IndexOutsidePath returns the offset of the first c in text that is not inside ["…"], or -1.
func IndexOutsidePath(text string, c byte) int {
	for i := 0; i < len(text); i++ {
		if text[i] == c {
			return i
		}
		if text[i] == '[' {
			if _, end, err := stream.ScanStep(text, i, true); err == nil {
				i = end - 1
			}
		}
	}
	return -1
}

// SplitPaths splits a list of paths at its commas.
func SplitPaths(list string) (paths []string) {
	for comma := IndexOutsidePath(list, ','); comma >= 0; comma = IndexOutsidePath(list, ',') {
		paths, list = append(paths, list[:comma]), list[comma+1:]
	}
	return append(paths, list)
}

// IsKeyPart reports whether s is @key, @class or @id.
func (s *Selector) IsKeyPart() bool { return s.ofKey != nil }

// Path returns the preferred reading of s, which is where results about it
// are written. For @key it is the field of that name.
func (s *Selector) Path() stream.Path {
	if s.ofKey != nil {
		return stream.Path{{Field: s.Text}}
	}
	return s.places[0].path
}

// Paths returns every reading of s, the preferred one first.
func (s *Selector) Paths() []stream.Path {
	paths := make([]stream.Path, len(s.places))
	for i, at := range s.places {
		paths[i] = at.path
	}
	return paths
}

// Read returns the selected value, or nil.
func (s *Selector) Read(r *Record) ([]byte, error) {
	v, _, err := s.Locate(r)
	return v, err
}

// Locate returns the selected value and the path where it was found, or nil for both.
func (s *Selector) Locate(r *Record) ([]byte, stream.Path, error) {
	if s.ofKey != nil {
		return jsontext.Quote(s.ofKey(r.Key)), s.Path(), nil
	}
	for _, at := range s.places {
		if v, err := r.get(at); v != nil || err != nil {
			s.matched = true
			return v, at.path, err
		}
	}
	return nil, nil, nil
}

// In is Locate for a value that is not yet a record, and so has no key.
func (s *Selector) In(whole []byte) ([]byte, stream.Path) {
	v, path := s.Peek(whole)
	if v != nil {
		s.matched = true
	}
	return v, path
}

// Peek is In, but does not count as a match. It is safe for concurrent use.
func (s *Selector) Peek(whole []byte) ([]byte, stream.Path) {
	for _, at := range s.places {
		if v := value.Get(whole, at.path); v != nil {
			return v, at.path
		}
	}
	return nil, nil
}

// Match returns the first reading of s that finds something in r, or nil.
func (s *Selector) Match(r *Record) (stream.Path, error) {
	for _, at := range s.places {
		fixed := slices.Index(at.path, stream.Step{Position: stream.AnyPosition})
		base := at
		if fixed >= 0 {
			base = newPlace(at.path[:fixed])
		}
		v, err := r.get(base)
		if err != nil {
			return nil, err
		}
		if s.finds(v, at.path[len(base.path):]) {
			return at.path, nil
		}
	}
	return nil, nil
}

// MatchIn is Match for a value that is not yet a record.
func (s *Selector) MatchIn(whole []byte) stream.Path {
	for _, at := range s.places {
		if s.finds(whole, at.path) {
			return at.path
		}
	}
	return nil
}

func (s *Selector) finds(v []byte, pattern stream.Path) bool {
	for range value.Find(v, pattern) {
		s.matched = true
		return true
	}
	return false
}

// Optional marks s as a path that is not missed if no record has it, and returns s.
func (s *Selector) Optional() *Selector {
	s.matched = true
	return s
}

// Else gives s one more reading, which is tried last.
func (s *Selector) Else(path stream.Path) { s.places = append(s.places, newPlace(path)) }

// Matched reports whether s has found a value so far.
func (s *Selector) Matched() bool { return s.matched }

// Affected reports whether writing the named attribute may change what s reads.
func (s *Selector) Affected(name string) bool {
	for _, at := range s.places {
		if affects(name, at.name) {
			return true
		}
	}
	return false
}

// Affecting returns Affected for any of some selectors.
func Affecting(paths []*Selector) func(name string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(paths, func(path *Selector) bool { return path.Affected(name) })
	}
}

// Touched reports whether e may change what s reads.
func (s *Selector) Touched(e *stream.Event) bool {
	if e.Op != stream.Update {
		return true
	}
	for i := range e.Set {
		if s.Affected(e.Set[i].Name) {
			return true
		}
	}
	return slices.ContainsFunc(e.Unset, s.Affected)
}

// NoPath is the error for a path that a record's value lacks.
func NoPath(key string, whole []byte, path *Selector) error {
	var names Names
	names.Learn("", whole)
	return fmt.Errorf("%s has no %s%s", key, path.Text, names.Suggest(path))
}
