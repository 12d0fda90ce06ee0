package overview

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/jsontext"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/rows"
	"github.com/deltapipe/deltapipe/stream"
)

// A chart has up to mostSpans, and is not worth drawing with under fewestSpans. A record has up to mostCharts.
const mostSpans, fewestSpans, mostCharts = 400, 12, 4

// spans divide the window at round times.
type spans struct {
	operator.Grid
	text  string // their length, for phi
	count int
}

var spanLengths = strings.Fields("1ms 10ms 50ms 200ms 1s 5s 15s 1m 5m 15m 30m 1h 3h 6h 12h 1d 2d 1w 2w 1mo 3mo 1y 5y 25y 100y 1000y")

// spans returns the shortest of which the window has at most so many.
func (s source) spans(most int) (found spans) {
	for _, text := range spanLengths {
		length, _ := clock.ParseDuration(text)
		grid := operator.AlignedGrid(s.from, length, s.query.Zone)
		found = spans{grid, text, grid.Index(s.to) + 1}
		if found.count <= most {
			break
		}
	}
	return found
}

// A chart has three numbers for each point: the place of its time in Times, its least value and its greatest.
// They hold until the next point. A least value above the greatest starts a gap.
type chart struct {
	Span   string    `json:"span"`
	Times  []instant `json:"times"`
	Points []float64 `json:"points"`
}

// A seriesID is a record's key, and the place of a field among those that were asked for.
type seriesID struct {
	key   string
	field int
}

// ranges adds phi to a pipeline, and fills in the points of each series in a map. It returns their times.
func (s source) ranges(spans spans, before operator.Call, names []string, points map[seriesID][]float64) (times []instant, err error) {
	phi, results := operator.Call{Name: "phi", Args: []string{spans.text}}.WithSwitch("align"), []string{}
	for _, name := range names {
		phi.Args, results = append(phi.Args, name+",MIN", name+",MAX"), append(results, name+".MIN", name+".MAX")
	}
	selectors, err := record.ParseSelectors(results)
	if err != nil {
		return nil, err
	}
	t := &tracer{from: s.from, points: points}
	t.Tracker = rows.NewTracker[struct{}](rows.Columns{Paths: selectors})
	err = s.ask(t, fault.Quiet, before, phi)
	return t.times, err
}

// A tracer turns phi's results into points. A row has the least and the greatest of each field.
type tracer struct {
	rows.Timeline[struct{}]
	from   stream.Time // the first span may start earlier
	times  []instant
	points map[seriesID][]float64
}

func (t *tracer) Take(e *flow.Event) error { return t.Follow(e, t.visit) }

func (t *tracer) visit(r *rows.Row[struct{}], op stream.Op) error {
	now := instant(max(t.Now, t.from))
	if len(t.times) == 0 || t.times[len(t.times)-1] != now {
		t.times = append(t.times, now)
	}
	for i := range len(r.Cells) / 2 {
		id, low, high := seriesID{r.Key, i}, 1.0, 0.0
		least, hasLeast := r.Cells[2*i].Value.Number()
		greatest, _ := r.Cells[2*i+1].Value.Number()
		if hasLeast && op != stream.Delete && t.IsObserved(r) && max(-least.Float64(), greatest.Float64()) < math.MaxFloat64/4 {
			low, high = least.Float64(), greatest.Float64()
		}
		own, isWanted := t.points[id]
		if isWanted && (len(own) == 0 || own[len(own)-2] != low || own[len(own)-1] != high) {
			t.points[id] = append(own, float64(len(t.times)-1), low, high)
		}
	}
	return nil
}

// count returns the chart of how many records there were.
func (s source) count(spans spans) (c chart, err error) {
	all := seriesID{key: "group:all"}
	points := map[seriesID][]float64{all: {}}
	c.Times, err = s.ranges(spans, operator.Call{Name: "psi", Args: []string{"CNT"}}, []string{"CNT"}, points)
	c.Span, c.Points = spans.text, points[all]
	return c, err
}

// addCharts gives the records a chart of each number of theirs that changed, as fine as there is room for.
func (p *page) addCharts(s source, fields []*field, subjects []*subject, room int) error {
	fields = slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return !f.isDrawable() })
	slices.SortStableFunc(fields, func(a, b *field) int { return cmp.Compare(b.Changes, a.Changes) })
	if len(fields) > mostCharts {
		p.leaveOut("A record has charts of only the %d numbers that changed most, of %d.", mostCharts, len(fields))
		fields = fields[:mostCharts]
	}
	points := map[seriesID][]float64{}
	var drawn []*series
	pi, names := operator.Call{Name: "pi"}, []string{}
	for i, f := range fields {
		names = append(names, fmt.Sprint("n", i))
		pi.Args = append(pi.Args, fmt.Sprintf("%s=float(%s) ?? null", names[i], bracketed(f.path)))
		for _, subject := range subjects {
			if own := subject.seriesOf(f); own != nil {
				points[seriesID{subject.key, i}], drawn = nil, append(drawn, own)
			}
		}
	}
	if len(drawn) == 0 {
		return nil
	}
	most := mostSpans
	for most >= fewestSpans && chartBytes(drawn, s.spans(most).count) > room {
		most = most * 4 / 5
	}
	if most < fewestSpans {
		p.leaveOut("The records have no charts of their own.")
		return nil
	}
	spans := s.spans(most)
	times, err := s.ranges(spans, pi, names, points)
	p.Charts = chart{Span: spans.text, Times: times}
	for i, subject := range subjects {
		for place, f := range fields {
			if own := points[seriesID{subject.key, place}]; len(own) > 0 {
				p.Records[i].Charts = append(p.Records[i].Charts, recordChart{f.number, own})
			}
		}
	}
	return err
}

// chartBytes estimates what some charts take. A change alters its own span and the next.
func chartBytes(drawn []*series, spans int) (bytes int) {
	for _, own := range drawn {
		numberBytes := own.field.numberBytes / own.field.numbers
		bytes += len(`{"field":10,"points":[]},`) + min(spans, 2*own.count+1)*(len("100,,,")+2*numberBytes+1)
	}
	return bytes
}

// bracketed spells a path so that no name in it is taken for a word of an expression.
func bracketed(path stream.Path) (text string) {
	for _, step := range path {
		text += "[" + string(jsontext.Quote(step.Field)) + "]"
	}
	return text
}
