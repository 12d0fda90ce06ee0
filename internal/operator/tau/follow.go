package tau

import (
	"context"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/stream"
)

// followEvery is how often the manifest is read. Unlike notifications, that also works over NFS.
const followEvery = 100 * time.Millisecond

// A follower writes commits as they arrive, on a clock that never goes back.
type follower struct {
	out     output
	clock   stream.Time
	decoder stream.Decoder
	// ticked holds the sources whose commit has ended, while its one tick is still owed.
	ticked []*source
}

// A pace waits until it is time to look for commits, and tells whether that look is the last.
type pace func() (last bool)

// steadily looks at a fixed rate, and once more when ctx is done.
func steadily(ctx context.Context) pace {
	ticks := time.Tick(followEvery)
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
func (s *stored) follow(wait pace, from stream.Time, out output) (stream.Time, error) {
	f := &follower{out: out, clock: from}
	for last := false; !last; {
		last = wait()
		if err := s.catchUp(f); err != nil {
			return 0, err
		}
		s.warnOfHoles(from, max(f.clock, clock.Now()))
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
		if !slices.ContainsFunc(s.sources, func(src *source) bool { return src.class == class }) {
			cursor, _, err := newer.Seek(class, stream.MinTime, 0)
			if err != nil {
				return err
			}
			s.sources = append(s.sources, &source{Cursor: cursor, class: class})
		}
	}
	if err := s.merge(noMore, f.take); err != nil {
		return err
	}
	return f.tick()
}

func (f *follower) take(src *source, _ stream.Time) error {
	lines, err := src.Lines()
	if err != nil {
		return err
	}
	e, rest, err := f.decoder.DecodeFirst(lines)
	if err != nil {
		return err
	}
	src.Skip(len(lines) - len(rest))
	if e.Time > f.clock || slices.Contains(f.ticked, src) {
		if err := f.tick(); err != nil {
			return err
		}
	}
	f.clock = max(f.clock, e.Time)
	if e.Time = f.clock; e.Op == stream.Tick {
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
