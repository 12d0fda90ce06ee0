package psi

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// span refuses what would misread the results of a span, and returns the line to pass on.
func (o *summariser) span(line *stream.Event) (*stream.Event, error) {
	notes := operator.NotesOf(line)
	for _, by := range o.by {
		for _, selector := range by.Selectors {
			if notes.HasVaried(selector) {
				return nil, fmt.Errorf("%s changed within the span that starts at %v, so --by would give all of it to the last value; "+
					"to divide the time among the values, add --by %[1]s to phi; to go by the last, add %[1]s,LAST to phi and group by %[1]s.LAST", selector.Text, line.Time)
			}
		}
	}
	notes.Varied = nil
	if o.options.Partial > 0 { // the verdict needs all the records
		return notes.Line(line.Time), nil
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
		return nil, fmt.Errorf("the records existed for under four fifths of the span that starts at %v, so their PAVGs add up to a total that never held; %s", line.Time, hint)
	}
	notes = operator.SpanNotes{Gaps: notes.Gaps}
	return notes.Line(line.Time), nil
}
