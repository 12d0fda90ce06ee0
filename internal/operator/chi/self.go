package chi

import (
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A delay is the source for --ago: the input's own lines about CLASS, each some time later.
type delay struct {
	partners *partners
	length   clock.Duration
	zone     *time.Location
	lines    []*stream.Event
	last     stream.Time
}

func (d *delay) open(begin *stream.Event) (err error) {
	d.last = begin.Time
	d.zone, err = clock.ChooseZone("", begin.Zone())
	return err
}

func (d *delay) add(line *stream.Event) {
	line = line.Clone()
	d.last = max(d.last, d.length.Add(line.Time, 1, d.zone)) // a month after the 30th and the 31st may be one day
	line.Time = d.last
	d.lines = append(d.lines, line)
}

func (d *delay) nextTime() (t stream.Time, hasNext bool) {
	if len(d.lines) == 0 {
		return 0, false
	}
	return d.lines[0].Time, true
}

func (d *delay) applyThrough(t stream.Time) error {
	for len(d.lines) > 0 && d.lines[0].Time <= t {
		if err := d.partners.Write(d.lines[0]); err != nil {
			return err
		}
		d.lines[0], d.lines = nil, d.lines[1:]
	}
	return nil
}

func (d *delay) close() error { return nil }

// A selfCheck stands before a joiner with --from, which drops the input's records of CLASS unless there are no others.
// It holds the input back until that shows. A live stream is taken to have others.
type selfCheck struct {
	joiner    *joiner
	held      flow.Tape
	isDecided bool
}

func (s *selfCheck) Horizon() flow.Horizon { return s.joiner.Horizon() }

func (s *selfCheck) IgnoresOrder() bool { return s.joiner.IgnoresOrder() }

func (s *selfCheck) Take(e *flow.Event) error {
	if e.Op == stream.Begin {
		s.isDecided = e.Line().Live()
	}
	if s.isDecided || e.Op == stream.Begin {
		return s.joiner.Take(e)
	}
	hasOthers := e.Op.HasKey() && !s.joiner.partners.includes(e.Key)
	if !hasOthers && e.Op != stream.End {
		return s.held.Take(e)
	}
	s.isDecided, s.joiner.joinsOwn = true, !hasOthers
	defer s.held.Close()
	if err := s.held.Play().Copy(s.joiner); err != nil {
		return err
	}
	return s.joiner.Take(e)
}
