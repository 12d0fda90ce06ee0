package reduction

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Source is a path with the functions that reduce it, in states of the interface S.
type Source[S any] struct {
	Input
	Funcs []Func[S]
	// states holds the form of the first function that uses each.
	states []*form[S]
}

// A Func is one function of a Source.
type Func[S any] struct {
	*Reducer
	// Typed is the name that its result gets, which may be the alias.
	Typed string
	form  *form[S]
	state int
}

// Parse reads PATH,FUNC arguments, and groups them by path. The error is a usage error with a caret.
func (a Axis[S]) Parse(args []string) ([]*Source[S], error) {
	var sources []*Source[S]
	for _, arg := range args {
		comma := strings.LastIndexByte(arg, ',')
		if comma <= 0 {
			return nil, fault.At(arg, len(arg), "expected PATH,FUNC, as in workers,MAX")
		}
		typed := strings.ToUpper(strings.TrimSpace(arg[comma+1:]))
		r := Find(typed)
		if !a.Has(r) {
			return nil, fault.At(arg, comma+1, "%s", a.lacks(r))
		}
		selector, err := record.ParseSelector(arg[:comma])
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(sources, func(s *Source[S]) bool { return slices.Equal(s.Path(), selector.Path()) })
		if i < 0 {
			i, sources = len(sources), append(sources, &Source[S]{Input: Input{Selector: selector}})
		}
		sources[i].add(Func[S]{Reducer: r, Typed: typed, form: a.form(r)})
	}
	return sources, nil
}

func (a Axis[S]) lacks(r *Reducer) string {
	has := "it has " + strings.Join(a.Names(), " ") + " and P1 to P99"
	switch {
	case r == nil:
		return a.command + " has no such function; " + has
	case OverTime.Has(r):
		return "records have no order in time, so psi has no " + r.Name + "; use phi for that; " + has
	}
	return r.Name + " reduces over records, so it belongs to psi; phi has no such function; " + has
}

func (s *Source[S]) add(f Func[S]) {
	if slices.ContainsFunc(s.Funcs, func(other Func[S]) bool { return other.Typed == f.Typed }) {
		return
	}
	f.state = slices.IndexFunc(s.states, func(other *form[S]) bool { return other.sharing != nil && other.sharing == f.form.sharing })
	if f.state < 0 {
		f.state, s.states = len(s.states), append(s.states, f.form)
	}
	s.Funcs = append(s.Funcs, f)
	if f.form.takesPairs {
		s.takesPairs = true
	} else {
		s.Takes = max(s.Takes, f.takes)
	}
}

// AppendStates appends the states that s's functions need, with nothing in them.
func (s *Source[S]) AppendStates(dst []S) []S {
	for _, f := range s.states {
		dst = append(dst, f.newState())
	}
	return dst
}

// State returns the one of its Source's states that f reads.
func (f *Func[S]) State(states []S) S { return states[f.state] }

// Result returns f's result, which may be absent, given its Source's states. It is valid until they change.
func (f *Func[S]) Result(states []S, span *Span) value.Value {
	return f.form.result(states[f.state], span)
}

// Place returns the path at which f's result about a path is written.
func (f *Func[S]) Place(of stream.Path) stream.Path { return of.Child(stream.Step{Field: f.Typed}) }

// Places returns the paths at which s's results are written.
func (s *Source[S]) Places() (paths []stream.Path) {
	for _, f := range s.Funcs {
		paths = append(paths, f.Place(s.Path()))
	}
	return paths
}

// Uses reports whether any of s's functions passes a test.
func (s *Source[S]) Uses(test func(*Reducer) bool) bool {
	return slices.ContainsFunc(s.Funcs, func(f Func[S]) bool { return test(f.Reducer) })
}

// CheckOverlap refuses paths that an operator cannot all write, since one would overwrite another.
func CheckOverlap(written []stream.Path) error {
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
