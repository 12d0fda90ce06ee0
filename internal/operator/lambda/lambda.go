// Package lambda turns each life of a record into a record of its own.
package lambda

import (
	"slices"
	"strings"

	"github.com/deltapipe/deltapipe/internal/base/number"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// A tracker finds where lives start and end. That shows only at the end of an instant, and a life
// that ends is written as it was before that instant. So the deltas of a running life wait in a
// backlog, and only the --by paths are applied at once.
type tracker struct {
	by     []*record.Selector
	watch  *record.Watch
	writer *writer

	instants record.Instants
	subjects record.Index[subject]
	columns  *record.Columns
	backlog  record.Backlog
	owners   []*subject // of the backlog's events
	doubts   []*subject // those whose life may start or end in this instant
	ended    []life

	followed bool
	// heldTick waits for the next line. If that is the end, at the same time, the tick
	// is left out, so that a summary counts the ended and the running lives in one row.
	heldTick *stream.Event
}

type life struct {
	of    *subject
	start stream.Time
}

// A subject is a key that is live, or was at some point of this instant.
type subject struct {
	live    bool // after the latest delta
	running bool // it was live at the end of the previous instant
	doubted bool
	record.Lazy
	start   stream.Time
	label   string         // the --by values of the running life
	watched *record.Record // the --by paths after the latest delta
}

func newTracker(by []*record.Selector, w *writer) *tracker {
	return &tracker{by: by, watch: record.NewWatch(by...), writer: w, columns: record.NewColumns(record.NewWatch())}
}

func (t *tracker) Write(e *stream.Event) error {
	if t.heldTick != nil && e.Op != stream.Span {
		if err := t.releaseTick(e); err != nil {
			return err
		}
	}
	if err := t.instants.Next(e, t.finishInstant); err != nil {
		return err
	}
	if err := t.watch.Check(e, t.writer.warn); err != nil {
		return err
	}
	switch e.Op {
	case stream.Begin:
		t.followed = e.Live()
		return t.writer.begin(e)
	case stream.Span: // it would make every finished life a result of each later span too
		return nil
	case stream.Tick:
		if t.followed {
			return t.writer.out.Write(e)
		}
		t.heldTick = e.Clone()
		return nil
	case stream.End:
		return t.finishStream(e)
	}
	t.take(e)
	return nil
}

func (t *tracker) releaseTick(next *stream.Event) error {
	tick := t.heldTick
	if t.heldTick = nil; next.Op == stream.End && next.Time == tick.Time {
		return nil
	}
	return t.writer.out.Write(tick)
}

func (t *tracker) take(e *stream.Event) {
	s := t.subjects.Get(e.Key)
	switch {
	case (s == nil || !s.live) && !e.Op.IsWhole():
		return
	case s == nil:
		s = t.subjects.Put(e.Key, subject{Lazy: record.NewLazy(e.Key)})
		if len(t.by) > 0 {
			s.watched = &record.Record{Key: e.Key}
		}
	}
	if s.live = e.Op != stream.Delete; !s.live {
		t.doubt(s)
		return
	}
	if s.running {
		t.backlog.Add(e)
		t.owners = append(t.owners, s)
	} else {
		t.columns.Apply(&s.Lazy, e)
		t.doubt(s)
	}
	if len(t.by) > 0 {
		if narrowed := t.watch.Narrow(e); narrowed != nil {
			s.watched.Apply(narrowed)
			t.doubt(s)
		}
	}
}

func (t *tracker) doubt(s *subject) {
	if !s.doubted {
		s.doubted, t.doubts = true, append(t.doubts, s)
	}
}

func (t *tracker) finishInstant() error {
	for _, s := range t.doubts {
		if err := t.judge(s); err != nil {
			return err
		}
	}
	if err := t.writeEnded(t.instants.Time, false); err != nil {
		return err
	}
	events := t.backlog.Take()
	for i, s := range t.owners {
		t.columns.Apply(&s.Lazy, &events[i])
	}
	t.doubts, t.owners = t.doubts[:0], t.owners[:0]
	return nil
}

// judge ends s's life, starts one, or does both or neither.
func (t *tracker) judge(s *subject) error {
	label, err := t.labelOf(s.watched)
	if s.doubted = false; err != nil || s.running && s.live && label == s.label {
		return err
	}
	if s.running {
		t.ended = append(t.ended, life{s, s.start})
	}
	if s.running, s.start, s.label = s.live, t.instants.Time, label; !s.live {
		t.subjects.Delete(s.Key())
	}
	return nil
}

// writeEnded writes in key order, so that the output does not depend on how records are partitioned.
func (t *tracker) writeEnded(end stream.Time, running bool) error {
	slices.SortFunc(t.ended, func(a, b life) int { return strings.Compare(a.of.Key(), b.of.Key()) })
	for _, l := range t.ended {
		if err := t.writer.write(t.columns.Whole(&l.of.Lazy), l.start, end, running); err != nil {
			return err
		}
	}
	t.ended = t.ended[:0]
	return nil
}

// labelOf spells the --by values so that 7, 7.0 and "7" come out alike, and also null, absent and "".
func (t *tracker) labelOf(r *record.Record) (string, error) {
	var label strings.Builder
	for _, selector := range t.by {
		v, err := selector.Read(r)
		if err != nil {
			return "", err
		}
		if n, ok := number.Parse(v); ok {
			label.WriteString(n.String())
		} else if !value.IsMissing(v) {
			label.WriteString(stream.EscapeIDPart(string(value.Text(v))))
		}
		label.WriteByte(':')
	}
	return label.String(), nil
}

func (t *tracker) finishStream(end *stream.Event) error {
	for s := range t.subjects.All() {
		t.ended = append(t.ended, life{s, s.start})
	}
	if err := t.writeEnded(end.Time, true); err != nil {
		return err
	}
	return t.writer.out.Write(end)
}
