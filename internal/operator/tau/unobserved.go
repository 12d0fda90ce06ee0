package tau

import (
	"cmp"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A mark tells what is observed from a time on.
type mark struct {
	operator.Observation
	at stream.Time
}

// A schedule tells when one class is unobserved: before its first line, in the pauses of its polls, and where it was damaged.
type schedule struct {
	class  string
	first  stream.Time
	pauses []ledger.Pause
}

// schedules returns those of the wanted classes, from one time through another.
// A class whose last poll may yet be followed in time has no pause after it.
func (s *stored) schedules(from, through, now stream.Time) (all []schedule, err error) {
	for _, class := range s.wanted() {
		pauses, err := s.view.Pauses(class, s.query.Stale, from, through)
		if err != nil {
			return nil, err
		}
		pauses = slices.DeleteFunc(pauses, func(p ledger.Pause) bool { return p.To == stream.MaxTime && p.Stale > max(now, through) })
		all = append(all, schedule{class, s.view.Class(class).First, s.withGaps(class, pauses)})
	}
	return all, nil
}

// withGaps adds a pause for each time whose changes were lost to damage.
func (s *stored) withGaps(class string, pauses []ledger.Pause) []ledger.Pause {
	info := s.view.Class(class)
	if len(info.Gaps) == 0 || s.query.Stale == stream.MaxTime {
		return pauses
	}
	for _, gap := range info.Gaps {
		pauses = append(pauses, ledger.Pause{From: gap.From, Stale: gap.From + 1, To: min(gap.To, info.Clock)})
	}
	slices.SortFunc(pauses, func(a, b ledger.Pause) int { return cmp.Compare(a.Due(), b.Due()) })
	return pauses
}

// marksOf returns what is observed at one time, and each change of that through another.
func marksOf(schedules []schedule, from, through stream.Time) (marks []mark) {
	times := []stream.Time{from}
	for _, s := range schedules {
		times = append(times, s.first)
		for _, p := range s.pauses {
			times = append(times, p.Due(), p.Stale, p.To, p.Over())
		}
	}
	slices.Sort(times)
	for _, t := range slices.Compact(times) {
		if t < from || t > through {
			continue
		}
		if now := observationAt(schedules, t); len(marks) == 0 || !now.Equal(marks[len(marks)-1].Observation) {
			marks = append(marks, mark{now, t})
		}
	}
	return marks
}

// observationAt must be called with rising times, since it drops the pauses that are over.
func observationAt(schedules []schedule, t stream.Time) (o operator.Observation) {
	for i := range schedules {
		s := &schedules[i]
		for len(s.pauses) > 0 && s.pauses[0].Over() <= t {
			s.pauses = s.pauses[1:]
		}
		unobserved, paused := t < s.first, false
		for n := 0; n < len(s.pauses) && s.pauses[n].Due() <= t; n++ {
			p := s.pauses[n]
			unobserved, paused, o.Usual = unobserved || p.Has(t), true, max(o.Usual, p.Usual)
		}
		if unobserved {
			o.Unobserved = append(o.Unobserved, s.class)
		}
		if paused {
			o.Paused = append(o.Paused, s.class)
		}
	}
	for _, classes := range []*stream.Unobserved{&o.Unobserved, &o.Paused} {
		if len(*classes) > 0 && len(*classes) == len(schedules) {
			*classes = slices.Insert(*classes, 0, stream.EveryClass)
		}
	}
	return o
}

// marksIn returns the marks of a window. A moment has none, since it asks for the last known state, and a follower finds its own.
func (s *stored) marksIn(w Window) ([]mark, error) {
	if s.query.At != nil || s.query.Follow {
		return nil, nil
	}
	through := max(w.Begin, w.To-1)
	schedules, err := s.schedules(w.Begin, through, s.query.Now)
	if err != nil {
		return nil, err
	}
	marks := marksOf(schedules, w.Begin, through)
	if marks[0].Equal(operator.Observation{}) {
		return marks[1:], nil
	}
	return marks, nil
}

// declareStale tells the begin of a window how long each class's polls hold, so that a copy goes stale too.
func (s *stored) declareStale(begin *stream.Event) error {
	if s.query.At != nil || s.query.Follow {
		return nil
	}
	stale := map[string]header.Time{}
	for _, class := range s.wanted() {
		if holds := s.view.Class(class).Holds(s.query.Stale); holds > 0 {
			stale[class] = header.Time(holds)
		}
	}
	return header.Add(begin, header.Stale, stale)
}

// declareStopped tells a line which feeds have stopped, if that is news, so that their last state is not published as the present.
// No mark can tell that, since a window ends with the last poll, a span may never end, and a backfill may yet go on.
func (s *stored) declareStopped(e *stream.Event) error {
	if s.query.Follow && e.Op == stream.Begin {
		return nil
	}
	lastPolls, stopped := map[string]*header.Time{}, []string{}
	for _, class := range s.wanted() {
		now := s.query.Now
		if s.query.Follow { // a feed whose polls are dated behind is alive while they come
			now = s.view.Class(class).Polls.Present(clock.Now())
		}
		pause, err := s.holes.pauseAt(s.view, class, now)
		if err != nil {
			return err
		}
		lastPolls[class] = nil
		if pause != nil && pause.To == stream.MaxTime {
			lastPolls[class], stopped = new(header.Time(pause.From)), append(stopped, class)
		}
	}
	if slices.Equal(stopped, s.stopped) {
		return nil
	}
	s.stopped = stopped
	return header.Add(e, header.Stopped, lastPolls)
}
