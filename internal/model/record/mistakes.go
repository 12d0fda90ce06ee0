package record

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// namesField, in a begin line, lists paths that are no mistake even if no record of the stream has
// them: the fields that a class has only at times, and those that an earlier operator computes.
const namesField = "names"

// DeclaredNames returns the names in a begin line's extra fields.
func DeclaredNames(extra []stream.Attr) (names []string) {
	for _, field := range extra {
		if field.Name == namesField {
			_ = json.Unmarshal(field.Value, &names) // another program's field of that name declares nothing
		}
	}
	return names
}

// Declare returns a copy of a begin line's extra fields, with these names added.
func Declare(extra []stream.Attr, names ...string) []stream.Attr {
	return withNames(extra, append(DeclaredNames(extra), names...))
}

// Declare is the function Declare for an operator that passes on only what w's selectors read.
func (w *Watch) Declare(extra []stream.Attr, names ...string) []stream.Attr {
	kept := slices.DeleteFunc(DeclaredNames(extra), func(name string) bool {
		return !slices.ContainsFunc(w.selectors, func(s *Selector) bool { return s.Affected(name) || Covers(inFirstElements(s.Path().String()), name) })
	})
	return withNames(extra, append(kept, names...))
}

func withNames(extra []stream.Attr, names []string) []stream.Attr {
	extra = slices.DeleteFunc(slices.Clone(extra), func(field stream.Attr) bool { return field.Name == namesField })
	var quoted [][]byte
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		quoted = append(quoted, jsontext.Quote(name))
	}
	if quoted == nil {
		return extra
	}
	return append(extra, stream.Attr{Name: namesField, Value: value.List(quoted)})
}

// Also adds to what Check does, as for an expression that can meet the wrong kinds.
func (w *Watch) Also(check func(fault.Warn) error) { w.checks = append(w.checks, check) }

// Check must see each line that is about no record, once the operator has read all
// that came before, and before it passes the line on. At the end, and at the first
// tick of a live stream that has records, it doubts each selector that matched
// nothing. That is an error if there is a near miss, and otherwise a warning.
func (w *Watch) Check(e *stream.Event, warn fault.Warn) error {
	switch {
	case e.Op == stream.Begin:
		w.declared, w.isDue = DeclaredNames(e.Extra), e.Live()
		return nil
	case w.isDue && header.IsPresent(e) && (w.sawRecord || !w.IsLooking()):
		w.isDue = false
	case e.Op != stream.End:
		return nil
	}
	if !w.warned {
		if err := w.doubtPaths(warn); err != nil {
			return err
		}
		w.warned = true
	}
	for _, check := range w.checks {
		if err := check(warn); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watch) doubtPaths(warn fault.Warn) error {
	found := map[string]bool{}
	for _, s := range w.selectors {
		found[s.Text] = found[s.Text] || s.matched || slices.ContainsFunc(s.places, w.isAbsentForNow)
	}
	for _, name := range w.declared {
		w.known.Add(name)
	}
	for _, s := range w.selectors {
		isFound, pending := found[s.Text]
		delete(found, s.Text)
		switch {
		case pending && isFound:
			warn.Clear(fault.NoPath, s.Text)
		case pending && w.sawRecord:
			if err := warn.Doubt(fault.NoPath, s.Text, "no record has "+s.Text+w.known.Suggest(s), w.known.isMistake(s)); err != nil {
				return err
			}
		}
	}
	return nil
}

// isAbsentForNow reports whether a path that matched nothing is declared, or differs only in its positions from one that is
// there. One inside a declared path counts only if the stream never showed what is there.
func (w *Watch) isAbsentForNow(at *place) bool {
	path := inFirstElements(at.name)
	return path != at.name && w.known.paths[path] || slices.ContainsFunc(w.declared, func(name string) bool {
		name = inFirstElements(name)
		return Covers(path, name) || Covers(name, path) && !w.known.paths[name]
	})
}

var position = regexp.MustCompile(`\[\d+\]`)

// inFirstElements spells a path as names are kept, with [1] for any element.
func inFirstElements(path string) string { return position.ReplaceAllString(path, "[1]") }
