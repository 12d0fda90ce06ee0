package overview

import (
	"strconv"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A changeLog takes what epsilon writes. It counts every change, and holds those that may fit the page.
type changeLog struct {
	totals   totals
	fields   fieldTable
	subjects map[string]*subject
	held     shelf
	outages  []outage
	isOut    bool // the last outage goes on

	// first is the class's first time. The records that were there then are no news.
	first stream.Time
	spans spans
	// counts has the changes in each span, of which the current one ends at spanEnd.
	counts  []int
	spanEnd stream.Time
	text    []byte
}

type totals struct {
	Live    int `json:"live"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
	Changed int `json:"changed"`
}

// A subject is a record that was live at some time in the window.
type subject struct {
	key     string
	changes int
	last    stream.Time // of its changes
	series  []*series
	// value is its JSON at the end of the window, or else as it was removed.
	value  []byte
	isGone bool
}

// seriesOf returns nil if the field has not changed.
func (s *subject) seriesOf(f *field) *series {
	for _, own := range s.series {
		if own.field == f {
			return own
		}
	}
	return nil
}

// What the page has in place of a field's number, for the change of a whole record.
const added, removed = "-1", "-2"

func newChangeLog(first stream.Time, spans spans, bytes int) *changeLog {
	return &changeLog{first: first, spans: spans, spanEnd: spans.At(0), subjects: map[string]*subject{}, held: shelf{room: bytes}}
}

func (l *changeLog) subject(key []byte) *subject {
	s := l.subjects[string(key)]
	if s == nil {
		s = &subject{key: string(key), last: stream.MinTime}
		l.subjects[s.key] = s
	}
	return s
}

func (l *changeLog) take(e *flow.Event) error {
	if e.Op != stream.Create {
		l.noteOutage(e)
		return nil
	}
	var key, path, old, current value.Value
	for i := range e.Set {
		switch v := e.Set[i].Last(); e.Set[i].Name {
		case "key":
			key = v
		case "path":
			path = v
		case "old":
			old = v
		case "new":
			current = v
		}
	}
	isWhole := path.Kind() == value.Absent
	if isWhole && e.Time == l.first && old.Kind() == value.Absent {
		return nil
	}
	s := l.subject(value.Text(key.JSON()))
	var f *field
	switch {
	case !isWhole:
		f = l.fields.of(path.JSON())
		f.note(e.Time, current, l.spans.Zone)
		l.totals.Changed++
		l.text = appendPair(append(strconv.AppendInt(l.text[:0], int64(f.number), 10), ','), old, current)
		if exact := value.Text(path.JSON()); string(exact) != f.Name {
			l.text = appendText(append(l.text, ','), exact, longestName)
		}
	case old.Kind() == value.Absent:
		l.totals.Added++
		l.text = appendRecord(append(l.text[:0], added+","...), current.JSON(), wholeChangeBytes)
		s.value, s.isGone = nil, false
	default:
		l.totals.Removed++
		l.text = appendRecord(append(l.text[:0], removed+","...), old.JSON(), wholeChangeBytes)
		s.value, s.isGone = old.Clone().JSON(), true
	}
	s.changes++
	s.last = e.Time
	l.count(e.Time)
	l.held.add(s, f, change{e.Time, string(l.text)})
	return nil
}

func (l *changeLog) count(t stream.Time) {
	for t >= l.spanEnd {
		l.counts = append(l.counts, 0)
		l.spanEnd = l.spans.At(len(l.counts))
	}
	l.counts[len(l.counts)-1]++
}

// activity returns the changes in each span, as a chart.
func (l *changeLog) activity(from stream.Time) chart {
	c := chart{Times: []instant{instant(from)}, Points: []float64{}}
	for i, count := range append(l.counts, 0) {
		if i > 0 {
			c.Times = append(c.Times, instant(l.spans.At(i)))
		}
		c.Points = append(c.Points, float64(i), 0, float64(count))
	}
	return c
}

// noteOutage follows the marks. An outage lasts until the latest line, so that the end closes it.
func (l *changeLog) noteOutage(e *flow.Event) {
	if l.isOut {
		l.outages[len(l.outages)-1].To = instant(e.Time)
	}
	if unobserved, isMark := e.Line().Unobserved(); isMark {
		if !l.isOut && len(unobserved) > 0 {
			l.outages = append(l.outages, outage{instant(e.Time), instant(e.Time)})
		}
		l.isOut = len(unobserved) > 0
	}
}
