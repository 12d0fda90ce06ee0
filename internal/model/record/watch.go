package record

import (
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// A Watch stands between a stream and the selectors that one operator reads.
// It tells which events matter, and which selectors are mistakes.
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
	// declared are the begin line's names.
	declared []string
	// checks are those of the operator's expressions.
	checks []func(fault.Warn) error
	// isDue is set until a live stream's first tick has been checked, and warned from then on.
	isDue, warned bool
}

// NewWatch returns a Watch over the given selectors.
func NewWatch(selectors ...*Selector) *Watch {
	return &Watch{selectors: selectors, unmatched: slices.Clone(selectors), known: Names{keyed: true}}
}

// Selectors returns those that w watches.
func (w *Watch) Selectors() []*Selector { return slices.Clone(w.selectors) }

func (w *Watch) affected(name string) bool {
	verdict := &w.verdicts[nameHash(name)%uint(len(w.verdicts))]
	if name == "" || verdict.name != name {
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

// Report is Check for a command that must not fail. A stream without
// records says nothing about the selectors, so it gets no warning.
func (w *Watch) Report(warn fault.Warn) {
	if w.sawRecord {
		w.known.Report(warn, w.unmatched...)
	}
}
