package clock

import (
	"time"

	"github.com/deltapipe/deltapipe/stream"
)

// A Reading is what some text says of a time. A local time in the hour that the
// clocks repeat can be either of two moments. For any other, First and Second are the same.
type Reading struct{ First, Second stream.Time }

// Exactly returns the reading that can only be t.
func Exactly(t stream.Time) Reading { return Reading{t, t} }

const (
	oneHour = 3600 * stream.Second
	// jitter is how far the lines of a log may be out of order without the clocks having gone back.
	jitter = 60 * stream.Second
)

// After returns the first moment, unless that would go back from previous and the second would not.
func (r Reading) After(previous stream.Time) stream.Time {
	if r.First+jitter < previous && previous <= r.Second+jitter {
		return r.Second
	}
	return r.First
}

// ParseReading is Parse, with both moments of a repeated local time.
func ParseReading(text string, zone *time.Location, now stream.Time) (Reading, error) {
	return readTwice(zone, func(zone *time.Location) (stream.Time, error) { return Parse(text, zone, now) })
}

// readTwice reads a time again with the zone's next offset, if the clocks are
// about to go back over it. Text with an offset of its own gives the same both times.
func readTwice(zone *time.Location, read func(*time.Location) (stream.Time, error)) (Reading, error) {
	t, err := read(zone)
	if err != nil || zone == time.UTC {
		return Exactly(t), err
	}
	offsetAt := func(t stream.Time) int {
		_, offset := t.In(zone).Zone()
		return offset
	}
	next := offsetAt(t + 3*oneHour)
	if shift := stream.Time(offsetAt(t)-next) * stream.Second; shift > 0 && offsetAt(t+shift) == next {
		if second, err := read(time.FixedZone("", next)); err == nil && second == t+shift {
			return Reading{t, second}, nil
		}
	}
	return Exactly(t), nil
}

// A Sequence settles repeated local times by the order in which a log has them. The zero value is ready to use.
type Sequence struct {
	started  bool
	previous stream.Time
	step     stream.Time // from the time before previous, jitter aside
	// inside is set while the log is in a repeated hour, and falling if it came there newest first.
	inside, falling bool

	// An hourly log never goes back, but has a key twice at one time. That proves nothing if it is crowded: if it does so at other times too.
	keys    map[string]bool
	crowded bool
}

// Next returns the time of the log's next line, which is about key.
func (s *Sequence) Next(r Reading, key string) stream.Time {
	t, repeated := r.First, r.First != r.Second
	if repeated && s.started {
		t = s.settle(r, key)
	}
	if step := t - s.previous; s.started && step != 0 {
		if s.keys = nil; max(step, -step) > jitter {
			s.step = step
		}
		if max(step, -step) == oneHour && !s.crowded {
			s.keys = map[string]bool{}
		}
	}
	if s.keys != nil && key != "" {
		s.crowded, s.keys[key] = s.crowded || s.keys[key], true
	}
	s.started, s.previous, s.inside = true, t, repeated
	return t
}

func (s *Sequence) settle(r Reading, key string) stream.Time {
	if !s.inside {
		s.falling = s.step <= 0 && r.Second < s.previous && s.previous <= r.Second+oneHour
	}
	again := s.keys[key] && !s.crowded
	switch {
	case s.falling && (r.Second > s.previous+jitter || again && r.Second == s.previous):
		return r.First
	case s.falling || again && r.First == s.previous:
		return r.Second
	}
	return r.After(s.previous)
}
