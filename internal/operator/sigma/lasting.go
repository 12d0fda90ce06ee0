package sigma

import (
	"cmp"
	"container/list"
	"slices"
	"strings"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// lasting is --for. It shows a record of its input once that has been live for
// the given length, at the end of every instant. Time that was not observed does not count.
type lasting struct {
	length clock.Duration
	zone   *time.Location
	out    flow.Sink

	instants   flow.Instants
	spells     flow.Roster[spell]
	waiting    deadlines
	deleted    []*spell // in this instant, which may yet bring them back
	unobserved stream.Unobserved

	ids     flow.IDs
	builder flow.Builder
	passed  flow.Event
}

// A spell is a time for which a record matches without a break.
type spell struct {
	shown, deleted bool
	id             flow.ID // in the output, once it is shown
	flow.Record            // kept up to date only until then
	// While its class is unobserved, a spell is in no list, and due is as it was at the time paused.
	due, paused stream.Time
	list        *list.List
	place       *list.Element
}

func (l *lasting) Take(e *flow.Event) (err error) {
	later := e.Time != l.instants.Time
	if err := l.instants.Next(e, l.finishInstant); err != nil {
		return err
	}
	switch {
	case e.Op == stream.Begin:
		l.zone, err = clock.ChooseZone("", e.Line().Zone())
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
	if unobserved, isMark := e.Line().Unobserved(); isMark {
		l.mark(e.Time, unobserved)
	}
	return l.out.Take(e)
}

func (l *lasting) isObserved(s *spell) bool {
	class, _ := stream.SplitKey(s.Key)
	return !l.unobserved.Has(class)
}

// mark stops the clocks of the spells that are no longer observed, and starts those of the ones that are again.
func (l *lasting) mark(now stream.Time, unobserved stream.Unobserved) {
	l.unobserved = unobserved
	var resumed []*spell
	for s := range l.spells.All() {
		switch observed := l.isObserved(s); {
		case s.list != nil && !observed:
			l.waiting.remove(s)
			s.paused = now
		case s.list == nil && observed && !s.shown:
			s.due += now - s.paused
			resumed = append(resumed, s)
		}
	}
	slices.SortFunc(resumed, func(a, b *spell) int { return cmp.Or(cmp.Compare(a.due, b.due), strings.Compare(a.Key, b.Key)) })
	for _, s := range resumed {
		l.waiting.add(s)
	}
}

func (l *lasting) take(e *flow.Event) error {
	s, isNew := l.spells.Of(e)
	if isNew {
		*s = spell{Record: s.Record, due: l.length.Add(e.Time, 1, l.zone), paused: e.Time}
		s.Key = e.Key
		if l.isObserved(s) {
			l.waiting.add(s)
		}
	}
	s.deleted = e.Op == stream.Delete
	switch {
	case s.deleted:
		l.deleted = append(l.deleted, s)
	case s.shown:
		return l.out.Take(e.Renumbered(s.id, &l.passed))
	default:
		s.Apply(e)
	}
	return nil
}

func (l *lasting) finishInstant() error {
	for _, s := range l.deleted {
		if !s.deleted {
			continue
		}
		s.deleted = false // it may be listed twice
		if s.list != nil {
			l.waiting.remove(s)
		}
		if !s.shown {
			continue
		}
		l.ids.Free(s.id)
		if err := l.out.Take(l.builder.Start(l.instants.Time, stream.Delete, s.id, s.Key)); err != nil {
			return err
		}
	}
	l.deleted = l.deleted[:0]
	l.spells.Settle()
	return l.show(l.instants.Time, l.instants.Time)
}

// show creates the records that are due by t, each at its own moment unless that is after latest.
func (l *lasting) show(t, latest stream.Time) error {
	for s := l.waiting.first(t); s != nil; s = l.waiting.first(t) {
		l.waiting.remove(s)
		s.shown, s.id = true, l.ids.New()
		if err := l.out.Take(l.builder.Whole(min(s.due, latest), stream.Create, s.id, s.Key, s.Attrs())); err != nil {
			return err
		}
		s.Record = flow.Record{Key: s.Key}
	}
	return nil
}
