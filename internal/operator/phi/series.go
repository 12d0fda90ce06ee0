package phi

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
	"github.com/deltapipe/deltapipe/stream"
)

// A series turns the changes of one path of one record into stays.
type series struct {
	// open is the stay whose end is yet to come.
	open reduction.Stay
	// last is the value of the latest stay that went to a lane, and lastIn that lane.
	// A stay with the same value and lane is no new sample.
	last   value.Value
	lastIn *lane
	// fromZero is set from when the record is created with 0 until its first stay ends.
	fromZero bool
}

// follow takes in the next points of a path. A value that is replaced at the very time when it came is dropped.
func (o *reducer) follow(c *cursor, of *source, points []flow.Point) error {
	s := &c.series[of.index]
	stays := slices.Grow(o.run.Stays[:0], len(points)+1)[:len(points)+1]
	o.run.Stays = stays
	ended, open := 0, &stays[0]
	*open = s.open
	for i := range points {
		p := &points[i]
		if p.Value.Same(open.Value) {
			continue
		}
		if p.Time > open.From {
			open.Length, open.Carried = p.Time-open.From, false
			ended++
			open = &stays[ended]
			open.From = p.Time
		}
		if !of.ReadDecimal(&open.Item, p.Value) {
			if err := of.Read(&open.Item, p.Value, c.key); err != nil {
				return err
			}
		}
	}
	var err error
	if ended > 0 {
		err = o.add(c, of, stays[:ended])
	}
	s.open.Value.Set(open.Value)
	s.open.Number, s.open.Kind, s.open.From = open.Number, open.Kind, open.From
	return err
}

// cut ends a record's stays at a time, and opens new ones with the same values.
// At the end of the window even a value that has only just come counts, since it lasts beyond that.
func (o *reducer) cut(c *cursor, at stream.Time, isFinal bool) error {
	if !c.class.unobserved && (at > c.since || isFinal) {
		o.laneOf(c).life.extend(life{lived: at - c.since, born: c.since, until: at, exists: true})
	}
	c.since = at
	for _, of := range o.sources {
		open := &c.series[of.index].open
		if at > open.From || isFinal {
			open.Length, open.IsFinal = at-open.From, isFinal
			if err := o.add(c, of, append(o.run.Stays[:0], *open)); err != nil {
				return err
			}
		}
		open.From = at
	}
	return nil
}

// add gives some stays, one after another, to the record's lane.
func (o *reducer) add(c *cursor, of *source, stays []reduction.Stay) error {
	if c.class.unobserved {
		return nil
	}
	if c.class.hasEvents {
		if err := markEvents(c, of, stays); err != nil {
			return err
		}
	}
	s, l := &c.series[of.index], o.laneOf(c)
	stays[0].Carried = s.lastIn == l && stays[0].Value.Same(s.last)
	s.last.Set(stays[len(stays)-1].Value)
	s.lastIn = l
	if o.overlap > 1 {
		o.noteEntry(l, of, &stays[0])
	}
	if of.counts {
		counter := &c.counters.of[of.index]
		if s.fromZero && !stays[0].Number.IsZero() {
			counter.Renew(stays[0].From - 1)
		}
		s.fromZero = false
		if counter.Read(stays, c.class.resumed) && of.isSum && of.restarts {
			path := of.Path()
			return fmt.Errorf("%s falls, and a sum of counters does not tell which of them restarted or went; "+
				"reduce each first, as in: phi %s %s,GROWTH | psi %[3]s.GROWTH,SUM; for a level, use INC", of.Text, o.options.Duration, path[:len(path)-1])
		}
		o.run.Moves = counter.Take()
	}
	o.run.Stays = stays
	l.add(of, &o.run)
	return nil
}

// settleCounters gives the lane what a record's counters still hold, once it is gone or the window is over.
func (o *reducer) settleCounters(c *cursor, isGone bool) {
	o.takeMoves(c.track, c.lane)
	if isGone {
		o.vacate(c)
	}
}

func (o *reducer) takeMoves(t *track, l *lane) {
	for _, of := range o.sources {
		if !of.counts {
			continue
		}
		counter := &t.counters.of[of.index]
		counter.Settle()
		if l != nil && l.life.exists {
			o.run.Stays, o.run.Moves = o.run.Stays[:0], counter.Take()
			l.add(of, &o.run)
		}
	}
}

// takeByLane is follow for all paths, where those of --by may send the record to another lane on the way.
func (o *reducer) takeByLane(c *cursor) error {
	const never = stream.MaxTime + 1
	o.rest = o.rest[:0]
	for i := range len(o.sources) + len(o.by) {
		o.rest = append(o.rest, o.table.Points(i))
	}
	labels := o.rest[len(o.sources):]
	for {
		turn := never
		for _, points := range labels {
			if len(points) > 0 {
				turn = min(turn, points[0].Time)
			}
		}
		if err := o.followBefore(c, turn); err != nil || turn == never {
			return err
		}
		if err := o.cut(c, turn, false); err != nil {
			return err
		}
		for i, points := range labels {
			if len(points) > 0 && points[0].Time == turn {
				c.labels[i], c.lane, labels[i] = reduction.LabelOf(points[0].Value), nil, points[1:]
			}
		}
	}
}

func (o *reducer) followBefore(c *cursor, t stream.Time) error {
	for _, of := range o.sources {
		points, n := o.rest[of.index], 0
		for n < len(points) && points[n].Time < t {
			n++
		}
		o.rest[of.index] = points[n:]
		if n > 0 {
			if err := o.follow(c, of, points[:n]); err != nil {
				return err
			}
		}
	}
	return nil
}
