package tau

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/header"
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

// A Pace waits until it is time to look for commits, and tells whether that look is the last.
type Pace func() (last bool)

// Steadily looks at a database at a fixed rate, and once more when ctx is done.
func Steadily(ctx context.Context, place string) Pace {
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

// Among returns those of some classes that f reads.
func (f Filter) Among(classes []string) []string {
	return slices.DeleteFunc(slices.Clone(classes), func(class string) bool { return !f.wantsClass(class) })
}

// awaitClass holds back a stream that has no class yet, since only a class's clock can tell when it begins.
// It returns the time to start from, or nil for the present.
func (s *stored) awaitClass(wait Pace) (from *stream.Time, err error) {
	for len(s.wanted()) == 0 && !wait() {
		if _, err := s.refresh(); err != nil {
			return nil, err
		}
		for _, class := range s.wanted() {
			if first := s.view.Class(class).First; from == nil || first < *from {
				from = &first
			}
		}
	}
	return from, nil
}

// declareFollowed tells a begin or a tick what a replica needs to know of the classes, and does not yet.
func (s *stored) declareFollowed(e *stream.Event) error {
	if !s.query.Follow || s.declaredIn == s.view {
		return nil
	}
	s.declaredIn = s.view
	followed := map[string]header.Class{}
	for _, class := range s.wanted() {
		info := s.view.Class(class)
		c := header.Class{First: header.Time(info.First), Clock: header.Time(info.Clock), Past: info.Past(), Stale: info.Settings.Value(ledger.StaleSetting)}
		if info.HasEvents() {
			c.Events, c.Unrepeated = true, s.unrepeated(s.followsFrom, stream.MaxTime, class)
		}
		if told, isTold := s.declared[class]; !isTold || told.Stale != c.Stale || told.Events != c.Events || !slices.Equal(told.Unrepeated, c.Unrepeated) {
			followed[class] = c
		}
	}
	if e.Op == stream.Begin {
		s.declared = followed
		if len(followed) == 0 { // which Add would leave out, though it marks a follower's stream
			e.Extra = append(e.Extra, stream.Attr{Name: header.Followed, Value: []byte("{}")})
		}
	}
	maps.Copy(s.declared, followed)
	return header.Add(e, header.Followed, followed)
}

// follow writes all that comes after the window's checkpoint, and returns the time it reached.
func (s *stored) follow(wait Pace, w Window, out stream.Sink) (stream.Time, error) {
	f := &follower{out: out, clock: w.Begin, of: s, polls: header.Polls{}}
	if err := f.replay(w); err != nil {
		return 0, err
	}
	for looks, last, holding := 0, false, false; !last; looks++ {
		last = wait()
		isNewer, err := s.refresh()
		if err == nil && (isNewer || holding) {
			holding, err = s.catchUp(f, last)
		}
		if err == nil && !holding && (looks%looksForHoles == 0 || last) {
			err = s.markDeadPollers(f, w.Begin)
		}
		if err == nil && !holding && (looks%looksForHoles == 0 || last || isNewer && len(s.stopped) > 0) {
			err = f.tellStopped()
		}
		if err != nil {
			return 0, err
		}
	}
	return f.clock, nil
}

// refresh moves on to the latest commit.
func (s *stored) refresh() (isNewer bool, err error) {
	newer, err := s.view.Newer()
	if newer == nil {
		return false, err
	}
	s.view = newer
	for _, src := range s.sources {
		src.Extend(newer)
	}
	return true, nil
}

// catchUp writes the new commits. Unless it is the last time, it holds back those that a poll under way may precede.
func (s *stored) catchUp(f *follower, isLast bool) (holding bool, err error) {
	for _, class := range s.wanted() {
		if s.sources[class] != nil {
			continue
		}
		if err := s.seek(class, stream.MinTime, &flow.Snapshot{}); err != nil {
			return false, err
		}
	}
	if slices.ContainsFunc(s.wanted(), s.hasUntoldEvents) { // phi must know before the first of them
		if err := f.tick(&stream.Event{Time: f.clock, Op: stream.Tick}); err != nil {
			return false, err
		}
	}
	_, last, _, _ := s.Bounds()
	through := last
	if !isLast {
		through = s.view.Settled(s.wanted(), last, clock.Now())
	}
	through = max(through, f.clock)
	if err := f.plan(through); err != nil {
		return false, err
	}
	if err := merge(slices.Collect(maps.Values(s.sources)), through+1, f.take); err != nil {
		return false, err
	}
	return through < last, f.endInstant(db.NoMore)
}

// markDeadPollers goes by the wall clock, since no commit may come. It does not for classes that are being backfilled.
func (s *stored) markDeadPollers(f *follower, from stream.Time) error {
	now, present := clock.Now(), stream.MaxTime
	for _, class := range s.wanted() {
		info := s.view.Class(class)
		s.holes.warnOfDamage(class, info, from, max(now, f.clock))
		if !info.Polls.Current {
			continue
		}
		own := info.Polls.Present(now)
		present = min(present, own)
		if err := s.holes.Warn(s.view, class, own); err != nil {
			return err
		}
	}
	if present == stream.MaxTime {
		return nil
	}
	if err := f.plan(max(f.clock, s.view.Settled(s.wanted(), present, now))); err != nil {
		return err
	}
	return f.endInstant(db.NoMore)
}

// tellStopped repeats the last tick, if a feed has stopped or started again.
func (f *follower) tellStopped() error {
	tick := &stream.Event{Time: f.clock, Op: stream.Tick}
	if err := f.of.declareStopped(tick); err != nil || tick.Extra == nil {
		return err
	}
	return f.tick(tick)
}

// tooLate is the error for a line that the stream has passed.
func (s *stored) tooLate(class string, t, reached stream.Time) error {
	cure := fmt.Sprintf("classes keep their own clocks, so give each its own follower, as with --class %s", class)
	if from := s.query.From; from != nil && t < *from {
		cure = "that is before FROM, so give an earlier one, or none"
	} else if len(s.sources) == 1 {
		cure = fmt.Sprintf("the stream had marked the class as unobserved, so follow again from %v; if its polls often come late, give a longer --stale", t)
	}
	return fmt.Errorf("class %s has a commit dated %v, but the stream has reached %v; %s", class, t, reached, cure)
}
