package operator

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// The fields of a begin line with which one operator keeps a later phi from a misleading result. Each is a list.
const (
	// SumsField has the paths of psi's counts and sums, which are 0 for a group that has no records.
	SumsField = "sums"
	// TimedField has the fields that were computed from @time. A group by one of them is not empty outside its time, so it has no sum of 0.
	TimedField = "timed"
	// MeansField has the fields that are a PAVG under another name, or in another unit.
	MeansField = "means"
)

// ColumnsField, in a begin line, lists the fields that nu prints in place of its own columns of those names: time and key.
const ColumnsField = "columns"

// ListOf returns the texts in a field of a line.
func ListOf(e *stream.Event, field string) (texts []string) {
	if list := e.Field(field); list == nil || json.Unmarshal(list, &texts) != nil {
		return nil
	}
	return texts
}

// WithList returns a copy of a line in which a field has the given texts, or is left out if there are none.
func WithList(e *stream.Event, field string, texts []string) *stream.Event {
	e = e.Clone()
	isField := func(extra stream.Attr) bool { return extra.Name == field }
	list, _ := json.Marshal(texts) // strings always encode
	switch i := slices.IndexFunc(e.Extra, isField); {
	case len(texts) == 0:
		e.Extra = slices.DeleteFunc(e.Extra, isField)
	case i >= 0:
		e.Extra[i].Value = list
	default:
		e.Extra = append(e.Extra, stream.Attr{Name: field, Value: list})
	}
	return e
}

// WithoutSums returns a begin line's extra fields for an operator that hides records, whose sums are then not 0.
func WithoutSums(extra []stream.Attr) []stream.Attr {
	return WithList(&stream.Event{Extra: extra}, SumsField, nil).Extra
}

// WithOwnChanges returns a begin line for an operator whose records no longer change with the input's events and its clock.
func WithOwnChanges(begin *stream.Event) *stream.Event {
	for _, field := range []string{header.Events, header.Unrepeated, expression.ClockNote} {
		begin = WithList(begin, field, nil)
	}
	return begin
}

// IsListed reports whether a list has any reading of a selector.
func IsListed(s *record.Selector, list []string) bool {
	return slices.ContainsFunc(s.Paths(), func(path stream.Path) bool { return slices.Contains(list, path.String()) })
}

// SpanNotes are what phi says on a span line, to keep a later psi or phi from a misleading result.
type SpanNotes struct {
	// Varied has the paths that changed within the span, in any record, and so show only their last value.
	Varied []string
	// Means counts the results with a PAVG, and Absent adds up the thousandths of the span in which they did not exist.
	Means, Absent int64
	Gaps          Gaps
}

// NotesOf reads a span line.
func NotesOf(span *stream.Event) SpanNotes {
	var means [2]int64
	if field := span.Field("means"); field != nil {
		_ = json.Unmarshal(field, &means) // another program's field of that name tells of none
	}
	var gaps []Gap
	if field := span.Field("gaps"); field != nil && json.Unmarshal(field, &gaps) != nil {
		gaps = nil
	}
	return SpanNotes{ListOf(span, "varied"), means[0], means[1], gaps}
}

// Add takes in the notes about other records of the span.
func (n *SpanNotes) Add(other SpanNotes) {
	n.Varied = Outermost(slices.Concat(n.Varied, other.Varied))
	n.Means += other.Means
	n.Absent += other.Absent
	n.Gaps = n.Gaps.union(other.Gaps)
}

// HasVaried reports whether anything that a selector reads has.
func (n *SpanNotes) HasVaried(s *record.Selector) bool {
	return slices.ContainsFunc(s.Paths(), func(path stream.Path) bool {
		read := path.String()
		return slices.ContainsFunc(n.Varied, func(varied string) bool { return record.Covers(varied, read) || record.Covers(read, varied) })
	})
}

// Outermost sorts paths, and drops those that lie within another, which may or may not have been looked at.
func Outermost(paths []string) (kept []string) {
	slices.Sort(paths)
	var open []string // the kept paths with which the current one starts
	for _, path := range paths {
		for len(open) > 0 && !strings.HasPrefix(path, open[len(open)-1]) {
			open = open[:len(open)-1]
		}
		if !slices.ContainsFunc(open, func(outer string) bool { return record.Covers(outer, path) }) {
			kept, open = append(kept, path), append(open, path)
		}
	}
	return kept
}

// Line returns the span line with the notes.
func (n *SpanNotes) Line(t stream.Time) *stream.Event {
	e := &stream.Event{Time: t, Op: stream.Span}
	if len(n.Varied) > 0 {
		e = WithList(e, "varied", n.Varied)
	}
	if n.Means > 0 {
		means, _ := json.Marshal([2]int64{n.Means, n.Absent}) // numbers always encode
		e.Extra = append(e.Extra, stream.Attr{Name: "means", Value: means})
	}
	if len(n.Gaps) > 0 {
		gaps, _ := json.Marshal(n.Gaps) // times and strings always encode
		e.Extra = append(e.Extra, stream.Attr{Name: "gaps", Value: gaps})
	}
	return e
}
