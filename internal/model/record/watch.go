package record

import (
	"maps"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A Watch stands between a stream and the selectors that one operator reads.
// It tells which events matter, and warns of selectors that never matched.
type Watch struct {
	selectors []*Selector
	// verdicts remembers which of the names seen lately matter.
	verdicts [256]struct {
		name     string
		affected bool
	}
	narrowed stream.Event

	unmatched []*Selector
	known     Names
	sawRecord bool
}

// NewWatch returns a Watch over the given selectors.
func NewWatch(selectors ...*Selector) *Watch {
	return &Watch{selectors: selectors, unmatched: slices.Clone(selectors), known: Names{keyed: true}}
}

// Selectors returns those that w watches.
func (w *Watch) Selectors() []*Selector { return slices.Clone(w.selectors) }

func (w *Watch) affected(name string) bool {
	verdict := &w.verdicts[nameHash(name)%uint(len(w.verdicts))]
	if name == "" || !same(verdict.name, name) {
		verdict.name = name
		verdict.affected = slices.ContainsFunc(w.selectors, func(s *Selector) bool { return s.Affected(name) })
	}
	return verdict.affected
}

// Touched reports whether e may change what any selector reads. Either it or
// Narrow must see every event about a record.
func (w *Watch) Touched(e *stream.Event) bool {
	w.observe(e)
	if e.Op != stream.Update {
		return true
	}
	for i := range e.Set {
		if w.affected(e.Set[i].Name) {
			return true
		}
	}
	return slices.ContainsFunc(e.Unset, w.affected)
}

// Narrow returns e with only the attributes that the selectors need, or nil
// for an update that has none. The result is valid as long as e is.
func (w *Watch) Narrow(e *stream.Event) *stream.Event {
	w.observe(e)
	n := &w.narrowed
	n.Time, n.Op, n.Key, n.Set, n.Unset = e.Time, e.Op, e.Key, n.Set[:0], n.Unset[:0]
	for i := range e.Set {
		if w.affected(e.Set[i].Name) {
			n.Set = append(n.Set, e.Set[i])
		}
	}
	for _, name := range e.Unset {
		if w.affected(name) {
			n.Unset = append(n.Unset, name)
		}
	}
	if e.Op == stream.Update && len(n.Set)+len(n.Unset) == 0 {
		return nil
	}
	return n
}

// IsLooking reports whether some selector has yet to match. Only then does w learn from whole records.
func (w *Watch) IsLooking() bool {
	w.unmatched = slices.DeleteFunc(w.unmatched, (*Selector).Matched)
	return len(w.unmatched) > 0
}

func (w *Watch) observe(e *stream.Event) {
	if len(w.unmatched) > 0 && e.Op.IsWhole() {
		w.sawRecord = true
		w.unmatched = slices.DeleteFunc(w.unmatched, (*Selector).Matched)
		for _, attr := range e.Set {
			w.known.Learn(attr.Name, attr.Value)
		}
	}
}

// Report warns of each selector that matched no record. A stream without
// records says nothing about the selectors, so it gets no warning.
func (w *Watch) Report(warn fault.Warn) {
	if w.sawRecord {
		w.known.Report(warn, w.unmatched...)
	}
}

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
	if n.paths == nil {
		n.paths = map[string]bool{}
	}
	if name != "" && len(name) < 200 {
		n.paths[name] = true
	}
	for step, child := range value.Children(v) {
		if step.Position > 1 || n.effort > mostEffort {
			break
		}
		n.Learn(Under(name, strings.Clone(stream.Path{step}.String())), child)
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
	if hint == "" && s.notAPath != "" {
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
