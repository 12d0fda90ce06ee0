// Package reduction holds what phi and psi share: their PATH,FUNC arguments,
// the tally of values that were not numeric, and which values count as one.
package reduction

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Source is a path with the functions that reduce it.
type Source struct {
	*record.Selector
	Funcs []Func

	skipped      int
	firstSkipped string
}

// A Func is one function of a Source.
type Func struct {
	// Name is the function's usual name, and Typed the one that its result gets.
	Name, Typed string
}

var aliases = map[string]string{"COUNT": "CNT", "AVERAGE": "AVG"}

// ParseFunc reads a function's name in any letter case, without checking that it exists.
func ParseFunc(text string) Func {
	typed := strings.ToUpper(strings.TrimSpace(text))
	if name, ok := aliases[typed]; ok {
		return Func{name, typed}
	}
	return Func{typed, typed}
}

// Percentile reads MEDIAN, or one of P1 to P99.
func Percentile(name string) (p int, ok bool) {
	if name == "MEDIAN" {
		return 50, true
	}
	p, _ = strconv.Atoi(strings.TrimPrefix(name, "P"))
	return p, 1 <= p && p <= 99 && name == "P"+strconv.Itoa(p)
}

// Parse reads PATH,FUNC arguments, and groups them by path. check returns what
// is wrong with a function, or "". The error is a usage error with a caret.
func Parse(args []string, check func(name string) string) ([]*Source, error) {
	var sources []*Source
	for _, arg := range args {
		comma := strings.LastIndexByte(arg, ',')
		if comma <= 0 {
			return nil, fault.At(arg, len(arg), "expected PATH,FUNC, as in workers,MAX")
		}
		f := ParseFunc(arg[comma+1:])
		if problem := check(f.Name); problem != "" {
			return nil, fault.At(arg, comma+1, "%s", problem)
		}
		selector, err := record.ParseSelector(arg[:comma])
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(sources, func(s *Source) bool { return slices.Equal(s.Path(), selector.Path()) })
		if i < 0 {
			i, sources = len(sources), append(sources, &Source{Selector: selector})
		}
		if !slices.Contains(sources[i].Funcs, f) {
			sources[i].Funcs = append(sources[i].Funcs, f)
		}
	}
	return sources, nil
}

// Selectors returns the paths of sources.
func Selectors(sources []*Source) (selectors []*record.Selector) {
	for _, s := range sources {
		selectors = append(selectors, s.Selector)
	}
	return selectors
}

// Result returns the path at which f's result about a path is written.
func (f Func) Result(of stream.Path) stream.Path { return of.Child(stream.Step{Field: f.Typed}) }

// Results returns the paths at which s's results are written.
func (s *Source) Results() (paths []stream.Path) {
	for _, f := range s.Funcs {
		paths = append(paths, f.Result(s.Path()))
	}
	return paths
}

// Uses reports whether s has any of the named functions.
func (s *Source) Uses(names ...string) bool {
	return slices.ContainsFunc(s.Funcs, func(f Func) bool { return slices.Contains(names, f.Name) })
}

// CheckOverlap refuses results that would overwrite each other, or one of the
// other paths that the operator writes.
func CheckOverlap(sources []*Source, others ...stream.Path) error {
	written := slices.Clone(others)
	for _, s := range sources {
		written = append(written, s.Results()...)
	}
	for i, a := range written {
		for _, b := range written[:i] {
			if collide(a, b) {
				return fault.Usage("%s would overwrite %s; copy one to another name first, with pi --keep NAME=PATH", a, b)
			}
		}
	}
	return nil
}

func collide(a, b stream.Path) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return (a[i].Position == 0) != (b[i].Position == 0)
		}
	}
	return true
}

// Skip notes a value that a numeric function could not use.
func (s *Source) Skip(key string, v []byte) {
	if s.skipped++; s.skipped == 1 {
		s.firstSkipped = value.Preview(v) + " in " + key
	}
}

// Report warns of the values that were skipped.
func (s *Source) Report(warn fault.Warn) {
	if s.skipped > 0 {
		warn.Printf("skipped %s of %s for not being numeric; the first was %s", fault.Count(s.skipped, "value"), s.Text, s.firstSkipped)
	}
}
