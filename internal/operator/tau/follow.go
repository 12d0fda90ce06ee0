package tau

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// followEvery is how often the manifest is read. Unlike notifications, that also works over NFS.
// At a URL each look is a request, which may be billed.
const (
	followEvery    = 100 * time.Millisecond
	followURLEvery = time.Second
)

// looksForHoles spaces out the search for dead pollers, which goes through every class.
const looksForHoles = 20

// A follower writes commits as they arrive, on a clock that never goes back.
type follower struct {
	out   stream.Sink
	clock stream.Time
	// ticked holds the sources whose commit has ended, while its one tick is still owed.
	ticked []*source
	// marks holds those that are due among the commits being written.
	marks []mark
	of    *stored
}

// A pace waits until it is time to look for commits, and tells whether that look is the last.
type pace func() (last bool)

// steadily looks at a fixed rate, and once more when ctx is done.
func steadily(ctx context.Context, place string) pace {
	every := followEvery
	if bucket.IsURL(place) {
		every = followURLEvery
	}
	ticks := time.Tick(every)
	return func() bool {
		select {
		case <-ctx.Done():
			return true
		case <-ticks:
			return false
		}
	}
}

// follow goes on after the window, and returns the time it reached.
func (s *stored) follow(wait pace, from stream.Time, out stream.Sink) (stream.Time, error) {
	f := &follower{out: out, clock: from, of: s}
	s.scan.Ticks = true
	for looks, last := 0, false; !last; looks++ {
		last = wait()
		if err := s.catchUp(f); err != nil {
			return 0, err
		}
		if looks%looksForHoles == 0 || last {
			if err := s.markDeadPollers(f, from); err != nil {
				return 0, err
			}
		}
	}
	return f.clock, nil
}

func (s *stored) catchUp(f *follower) error {
	newer, err := s.view.Newer()
	if newer == nil {
		return err
	}
	s.view = newer
	for _, src := range s.sources {
		src.Extend(newer)
	}
	for _, class := range s.wanted() {
		if s.sources[class] != nil {
			continue
		}
		if err := s.seek(class, stream.MinTime, &flow.Snapshot{}); err != nil {
			return err
		}
	}
	_, last, _, _ := s.Bounds()
	schedules, err := s.schedules(f.clock, max(f.clock, last), stream.MinTime)
	if err != nil {
		return err
	}
	f.plan(schedules, max(f.clock, last))
	if err := merge(slices.Collect(maps.Values(s.sources)), db.NoMore, f.take); err != nil {
		return err
	}
	return f.markBefore(db.NoMore)
}

// markDeadPollers goes by the wall clock, since no commit may come. It does not for a class that is being backfilled.
func (s *stored) markDeadPollers(f *follower, from stream.Time) error {
	now := max(f.clock, clock.Now())
	schedules, err := s.schedules(f.clock, now, now)
	if err != nil {
		return err
	}
	for i, schedule := range schedules {
		info := s.view.Class(schedule.class)
		s.holes.warnOfDamage(schedule.class, info, from, now)
		if !info.Polls.Current {
			schedules[i].pauses = slices.DeleteFunc(schedule.pauses, func(p ledger.Pause) bool { return p.Stale > f.clock })
		} else if err := s.holes.Warn(s.view, schedule.class, now); err != nil {
			return err
		}
	}
	f.plan(schedules, now)
	return f.markBefore(db.NoMore)
}

// plan finds the marks from now through a time. Of a class that has only just been made, nothing was missed.
func (f *follower) plan(schedules []schedule, through stream.Time) {
	for i, s := range schedules {
		if !slices.Contains(f.of.observed.Unobserved, s.class) {
			schedules[i].first = stream.MinTime
		}
	}
	f.marks = marksOf(schedules, f.clock, through)
}

// markBefore ends the instant, and writes the marks that are due before a time.
func (f *follower) markBefore(t stream.Time) error {
	for ; len(f.marks) > 0 && f.marks[0].at < t; f.marks = f.marks[1:] {
		m := f.marks[0]
		if m.Equal(f.of.observed) {
			continue
		}
		if m.at > f.clock {
			if err := f.tick(); err != nil {
				return err
			}
		}
		f.clock, f.ticked = max(f.clock, m.at), f.ticked[:0]
		if err := f.of.writeMark(mark{m.Observation, f.clock}, f.out); err != nil {
			return err
		}
	}
	return f.tick()
}

func (f *follower) take(src *source, _ stream.Time) error {
	e, err := src.Next()
	if e == nil {
		return err
	}
	if e.Time > f.clock || slices.Contains(f.ticked, src) {
		if err := f.markBefore(e.Time); err != nil {
			return err
		}
	}
	f.clock = max(f.clock, e.Time)
	e.Time = f.clock
	if e.Op == stream.Tick {
		f.ticked = append(f.ticked, src)
		return nil
	}
	return f.out.Write(e)
}

func (f *follower) tick() error {
	if len(f.ticked) == 0 {
		return nil
	}
	f.ticked = f.ticked[:0]
	return f.out.Write(&stream.Event{Time: f.clock, Op: stream.Tick})
}
