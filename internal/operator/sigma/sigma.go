// Package sigma keeps the records for which some conditions hold.
package sigma

import (
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A mode says when records are judged. Its name is that of its flag.
type mode string

const (
	afterEachDelta mode = ""
	atFirst        mode = "static"
	always         mode = "always"
	ever           mode = "ever"
)

func newSelection(conditions condition.All, m mode, out flow.Sink, warn fault.Warn) flow.Sink {
	j := &judge{conditions, flow.NewTable(conditions.Selectors(), m == afterEachDelta), conditions.NewClock(), out, warn}
	j.table.Watch().Also(conditions.Check)
	switch m {
	case atFirst:
		return &static{judge: j}
	case always, ever:
		return &lifelong{judge: j, ever: m == ever}
	}
	return &dynamic{judge: j, shelf: flow.NewShelf(conditions.Selectors())}
}

// A judge is what the modes share.
type judge struct {
	conditions condition.All
	table      *flow.Table
	clock      *expression.Clock
	out        flow.Sink
	warn       fault.Warn
}

// Horizon is that of the output, unless the clock alone can change a verdict.
func (j *judge) Horizon() flow.Horizon {
	if j.clock.Timed {
		return nil
	}
	return flow.HorizonOf(j.out)
}

func (j *judge) IgnoresOrder() bool { return flow.IgnoresOrder(j.out) }

// holds judges a record as it now is.
func (j *judge) holds(r *flow.Record) (bool, error) {
	return j.conditions.Test(r.Key, j.table.Values(r))
}

// check tells of mistakes, before a line that is about no record is passed on.
func (j *judge) check(e *flow.Event) error { return j.table.Watch().Check(e.Line(), j.warn) }

func (j *judge) passKeyless(e *flow.Event) error {
	if err := j.check(e); err != nil {
		return err
	}
	return j.out.Take(passed(e))
}

// passed returns an event as sigma passes it on.
func passed(e *flow.Event) *flow.Event {
	if e.Op != stream.Begin {
		return e
	}
	return &flow.Event{Time: e.Time, Op: e.Op, Extra: operator.WithoutSums(e.Extra)}
}

// static is --static.
type static struct {
	*judge
	verdicts flow.ByID[verdict]
}

type verdict struct{ live, kept bool }

func (s *static) Take(e *flow.Event) error {
	if err := s.clock.Next(e, func(stream.Time) error { return nil }); err != nil { // a verdict stands
		return err
	}
	if !e.Op.HasKey() {
		return s.passKeyless(e)
	}
	v := s.verdicts.At(e.ID)
	if !v.live {
		r, err := s.table.Take(e)
		if err == nil {
			v.kept, err = s.holds(r)
		}
		if err != nil {
			return err
		}
		s.table.Drop(e.ID)
	}
	v.live = e.Op != stream.Delete
	if !v.kept {
		return nil
	}
	return s.out.Take(e)
}
