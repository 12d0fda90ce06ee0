package psi

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// span refuses what would misread the results of a span, and passes its line on.
func (o *summariser) span(line *stream.Event) error {
	o.unlessSpanned = nil
	notes := operator.NotesOf(line)
	for _, by := range o.by {
		for _, selector := range by.Selectors {
			if notes.HasVaried(selector) {
				return fmt.Errorf("%s changed within the span that starts at %v, so --by would give all of it to the last value; "+
					"to divide the time among the values, add --by %[1]s to phi; to go by the last, add %[1]s,LAST to phi and group by %[1]s.LAST", selector.Text, line.Time)
			}
		}
	}
	notes.Varied = nil
	if o.options.Partial > 0 { // the verdict needs all the records
		return o.passSpan(notes, line.Time)
	}
	for _, s := range o.sources {
		path := s.Path()
		var hint string
		switch {
		case 5*notes.Absent <= 1000*notes.Means || !s.Uses(func(r *reduction.Reducer) bool { return r.Name == "SUM" }):
			continue
		case len(path) > 1 && path[len(path)-1].Field == "PAVG":
			hint = fmt.Sprintf("use %s,SPANAVG in phi and %[1]s.SPANAVG,SUM here", path[:len(path)-1])
		case slices.Contains(o.means, path.String()):
			hint = "use SPANAVG in place of PAVG"
		default:
			continue
		}
		return fmt.Errorf("the records existed for under four fifths of the span that starts at %v, so their PAVGs add up to a total that never held; %s", line.Time, hint)
	}
	return o.passSpan(operator.SpanNotes{Gaps: notes.Gaps}, line.Time)
}

func (o *summariser) passSpan(notes operator.SpanNotes, t stream.Time) error {
	if len(notes.Gaps) > 0 {
		o.heldSpan = notes.Line(t)
		return nil
	}
	return o.out.Take(flow.Keyless(notes.Line(t)))
}

// releaseSpan writes the span line that is held, with the gaps that the summaries have.
func (o *summariser) releaseSpan() error {
	if o.heldSpan == nil {
		return nil
	}
	notes, t := operator.NotesOf(o.heldSpan), o.heldSpan.Time
	input := notes.Gaps
	o.heldSpan, notes.Gaps = nil, nil
	for _, gap := range input {
		gap.Unobserved = o.summarise(operator.Observation{Unobserved: gap.Unobserved}).Unobserved
		notes.Gaps = notes.Gaps.With(gap)
	}
	return o.out.Take(flow.Keyless(notes.Line(t)))
}
