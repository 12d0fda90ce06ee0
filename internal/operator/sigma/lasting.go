package sigma

import (
	"container/list"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// lasting is --for. It shows a record of its input once that has been live for
// the given length, at the end of every instant.
type lasting struct {
	length clock.Duration
	zone   *time.Location
	out    stream.Sink

	instants record.Instants
	spells   record.Index[spell]
	columns  *record.Columns
	waiting  deadlines
	deleted  []*spell // in this instant, which may yet bring them back
}

// A spell is a time for which a record matches without a break.
type spell struct {
	shown, deleted bool
	record.Lazy    // kept up to date only until it is shown
	due            stream.Time
	list           *list.List
	place          *list.Element
}

func newLasting(length clock.Duration, out stream.Sink) *lasting {
	return &lasting{length: length, out: out, columns: record.NewColumns(record.NewWatch())}
}

func (l *lasting) Write(e *stream.Event) (err error) {
	later := e.Time != l.instants.Time
	if err := l.instants.Next(e, l.finishInstant); err != nil {
		return err
	}
	switch {
	case e.Op == stream.Begin:
		l.zone, err = clock.ChooseZone("", e.Zone())
	case e.Op == stream.End && later: // the window leaves out its end's own time
		err = l.show(e.Time, e.Time-1)
	case e.Op == stream.Tick || e.Op == stream.End:
		err = l.show(e.Time, e.Time)
	case later: // a spell that is due at e's own time must first last through e's instant
		err = l.show(e.Time-1, e.Time-1)
	}
	if err != nil {
		return err
	}
	if e.Op.HasKey() {
		return l.take(e)
	}
	return l.out.Write(e)
}

func (l *lasting) take(e *stream.Event) error {
	s := l.spells.Get(e.Key)
	switch {
	case (s == nil || s.deleted) && !e.Op.IsWhole():
		return nil
	case s == nil:
		s = l.spells.Put(e.Key, spell{Lazy: record.NewLazy(e.Key), due: l.length.Add(e.Time, 1, l.zone)})
		l.waiting.add(s)
	}
	switch s.deleted = e.Op == stream.Delete; {
	case s.deleted:
		l.deleted = append(l.deleted, s)
	case s.shown:
		return l.out.Write(e)
	default:
		l.columns.Apply(&s.Lazy, e)
	}
	return nil
}

func (l *lasting) finishInstant() error {
	for _, s := range l.deleted {
		if !s.deleted {
			continue
		}
		s.deleted = false // it may be listed twice
		l.spells.Delete(s.Key())
		if !s.shown {
			l.waiting.remove(s)
		} else if err := l.out.Write(&stream.Event{Time: l.instants.Time, Op: stream.Delete, Key: s.Key()}); err != nil {
			return err
		}
	}
	l.deleted = l.deleted[:0]
	return l.show(l.instants.Time, l.instants.Time)
}

// show creates the records that are due by t, each at its own moment unless that is after latest.
func (l *lasting) show(t, latest stream.Time) error {
	for s := l.waiting.first(t); s != nil; s = l.waiting.first(t) {
		l.waiting.remove(s)
		if err := l.out.Write(&stream.Event{Time: min(s.due, latest), Op: stream.Create, Key: s.Key(), Set: l.columns.Whole(&s.Lazy).Attrs()}); err != nil {
			return err
		}
		s.shown, s.Lazy = true, record.NewLazy(s.Key())
	}
	return nil
}
