package tau

import (
	"slices"
	"sync"

	"github.com/deltapipe/deltapipe/internal/history/column"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// servePartners lets the joins that read tau's records ask when their partners
// change, so that they can take runs in between. It returns the classes with the partners' first.
func (s *stored) servePartners(classes []string, w Window) []string {
	var first []string
	for _, reader := range s.scan.out.readers {
		partners := reader.Partners
		if partners == nil && (!reader.ByKey || !reader.IsInstantaneous()) {
			break
		}
		if partners == nil || !slices.Contains(classes, partners.Class) || slices.Contains(first, partners.Class) {
			continue
		}
		first = append(first, partners.Class)
		joined := slices.Clone(first) // an earlier join may change this one's partners
		partners.Changes = sync.OnceValues(func() ([]stream.Time, bool) { return s.changesOfAll(joined, w) })
	}
	others := slices.DeleteFunc(classes, func(class string) bool { return slices.Contains(first, class) })
	return append(first, others...)
}

func (s *stored) changesOfAll(classes []string, w Window) (all []stream.Time, isKnown bool) {
	for _, class := range classes {
		times, isKnown := s.changesOf(class, w)
		if !isKnown {
			return nil, false
		}
		all = append(all, times...)
	}
	slices.Sort(all)
	return slices.Compact(all), true
}

// changesOf returns the times of the deltas of a class that the query reads.
func (s *stored) changesOf(class string, w Window) (times []stream.Time, isKnown bool) {
	const most = 1 << 14
	if w.From == w.To {
		return nil, true
	}
	scan := db.Scan{Selection: column.Selection{Attr: s.scan.Attr, NarrowWholes: true, NoValues: true, From: &w.From, To: &w.To, AnyOrder: true}}
	var typer flow.Typer
	cursor, err := s.view.Restore(class, w.From, &scan, &typer, flow.SinkFunc(func(*flow.Event) error { return nil }))
	if err != nil { // the query itself will report it
		return nil, false
	}
	note := flow.SinkFunc(func(e *flow.Event) error {
		if e.Op.HasKey() && e.Op != stream.State && (times == nil || times[len(times)-1] != e.Time) {
			times = append(times, e.Time)
		}
		return nil
	})
	for len(times) <= most {
		next, _, err := cursor.Peek()
		if err == nil && next >= w.To {
			return times, true
		}
		if err != nil || cursor.Each(w.To, &typer, note) != nil {
			break
		}
	}
	return nil, false
}
