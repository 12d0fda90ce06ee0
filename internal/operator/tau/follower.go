package tau

import (
	"cmp"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// mostPolls bounds those of a class that one tick tells of.
const mostPolls = 1000

// A follower writes the lines of a live stream, each with its own time.
type follower struct {
	of    *stored
	out   stream.Sink
	clock stream.Time
	// isReplaying is set while it writes what was stored before it started.
	isReplaying bool
	// ticked holds the sources whose commit has ended, while its one tick is still owed.
	ticked []*source
	// polls holds those that the next tick tells of.
	polls header.Polls
	// marks holds those that are due among the commits being written.
	marks []mark
	// observed is what the last mark said.
	observed operator.Observation
}

// replay writes the window's deltas, and then the tick that shows that the stream has reached the present.
func (f *follower) replay(w Window) error {
	for class := range f.of.sources {
		if last, polled := f.of.view.Class(class).Polls.Last(); polled && last == w.Begin && last < w.From {
			f.polls.Add(class, last)
		}
	}
	f.isReplaying = true
	if err := f.plan(w.End); err != nil {
		return err
	}
	if err := merge(slices.Collect(maps.Values(f.of.sources)), db.NoMore, f.takePast); err != nil {
		return err
	}
	if err := f.markBefore(db.NoMore); err != nil {
		return err
	}
	f.clock, f.isReplaying = w.End, false
	tick := &stream.Event{Time: f.clock, Op: stream.Tick}
	return cmp.Or(f.of.declareStopped(tick), f.tick(tick))
}

// takePast makes no instant of a poll that changed nothing, just as a query makes none.
// Its time goes with a tick at the instant before.
func (f *follower) takePast(src *source, _ stream.Time) error {
	e, err := src.Next()
	if e == nil {
		return err
	}
	if e.Time > f.clock && (e.Op != stream.Tick || len(f.polls[src.class]) >= mostPolls) {
		if err := f.endInstant(e.Time); err != nil {
			return err
		}
	}
	if e.Op == stream.Tick {
		f.notePoll(src, e.Time)
		return nil
	}
	f.clock = e.Time
	return f.out.Write(e)
}

func (f *follower) take(src *source, _ stream.Time) error {
	e, err := src.Next()
	if e == nil {
		return err
	}
	if e.Time < f.clock {
		return f.of.tooLate(src.class, e.Time, f.clock)
	}
	if e.Time > f.clock || slices.Contains(f.ticked, src) {
		if err := f.endInstant(e.Time); err != nil {
			return err
		}
	}
	f.clock = e.Time
	if e.Op != stream.Tick {
		return f.out.Write(e)
	}
	f.ticked = append(f.ticked, src)
	f.notePoll(src, e.Time)
	return nil
}

func (f *follower) notePoll(src *source, tick stream.Time) {
	info := f.of.view.Class(src.class)
	limit := info.Settings.Stale()
	if info.IsPoll(tick, 0) || limit < stream.MaxTime && info.IsPoll(tick, limit) {
		f.polls.Add(src.class, tick)
	}
}

// plan finds the marks from now through a time. Of a class that has only just been made, nothing was missed.
func (f *follower) plan(through stream.Time) error {
	schedules, err := f.of.schedules(f.clock, through, stream.MinTime)
	for i, s := range schedules {
		if !f.isReplaying && !slices.Contains(f.observed.Unobserved, s.class) {
			schedules[i].first = stream.MinTime
		}
	}
	f.marks = marksOf(schedules, f.clock, through)
	return err
}

// endInstant writes the tick that is owed, and the marks that are due before a time.
func (f *follower) endInstant(next stream.Time) error {
	if err := f.markBefore(next); err != nil {
		return err
	}
	return f.tickIfOwed()
}

// markBefore lets a mark do for the tick of its own time.
func (f *follower) markBefore(t stream.Time) error {
	for ; len(f.marks) > 0 && f.marks[0].at < t; f.marks = f.marks[1:] {
		m := f.marks[0]
		if m.Equal(f.observed) {
			continue
		}
		if m.at > f.clock {
			if err := f.tickIfOwed(); err != nil {
				return err
			}
		}
		f.clock, f.observed = m.at, m.Observation
		if err := f.tick(m.Mark(m.at)); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) tickIfOwed() error {
	if len(f.ticked)+len(f.polls) == 0 {
		return nil
	}
	return f.tick(&stream.Event{Time: f.clock, Op: stream.Tick})
}

func (f *follower) tick(e *stream.Event) error {
	if err := cmp.Or(header.Add(e, header.Polled, f.polls), f.of.declareFollowed(e)); err != nil {
		return err
	}
	if _, isMark := e.Unobserved(); f.isReplaying && !isMark {
		e.Extra = append(e.Extra, stream.Attr{Name: header.Past, Value: []byte("true")})
	}
	f.ticked = f.ticked[:0]
	clear(f.polls)
	return f.out.Write(e)
}
