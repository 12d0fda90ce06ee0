// Package sigma keeps the records for which some conditions hold.
package sigma

import (
	"github.com/deltapipe/deltapipe/internal/model/condition"
	"github.com/deltapipe/deltapipe/internal/model/expression"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Mode says when records are judged.
type Mode uint8

// The modes.
const (
	Dynamic Mode = iota // after each delta
	Static              // once, when they appear
	Always              // kept if they match throughout their life
	Ever                // kept if they match at some time
)

// New returns the operator for the conditions given as arguments.
func New(args []string, mode Mode, out stream.Sink, warn fault.Warn) (stream.Sink, error) {
	conditions, err := condition.ParseAll(args)
	if err != nil {
		return nil, err
	}
	j := &judge{conditions, record.NewWatch(conditions.Selectors()...), warn, conditions.NewClock()}
	j.watch.Also(conditions.Check)
	switch mode {
	case Static:
		return &static{j, out, map[string]bool{}}, nil
	case Always, Ever:
		return newLifelong(j, mode == Ever, out), nil
	}
	return &dynamic{judge: j, out: out, columns: record.NewColumns(j.watch)}, nil
}

type judge struct {
	conditions condition.All
	watch      *record.Watch
	warn       fault.Warn
	clock      *expression.Clock
}

func (j *judge) check(e *stream.Event) error { return j.watch.Check(e, j.warn) }

type dynamic struct {
	*judge
	out     stream.Sink
	live    record.Index[judged]
	columns *record.Columns
}

type judged struct {
	matches bool
	record.Lazy
}

func (d *dynamic) Write(e *stream.Event) error {
	if err := d.clock.Next(e, d.judgeAll); err != nil {
		return err
	}
	if !e.Op.HasKey() {
		if err := d.check(e); err != nil {
			return err
		}
		return d.out.Write(e)
	}
	r := d.live.Get(e.Key)
	if r == nil {
		if !e.Op.IsWhole() {
			return nil
		}
		r = d.live.Put(e.Key, judged{Lazy: record.NewLazy(e.Key)})
	}
	matched := r.matches
	if e.Op == stream.Delete {
		d.live.Delete(e.Key)
	} else if d.columns.Apply(&r.Lazy, e) || d.clock.Timed {
		var err error
		if r.matches, err = d.conditions.Holds(d.columns.Watched(&r.Lazy)); err != nil {
			return err
		}
	}
	switch {
	case r.matches && (matched || e.Op.IsWhole()):
		return d.out.Write(e.Verbatim())
	case r.matches:
		return d.out.Write(&stream.Event{Time: e.Time, Op: stream.Create, Key: e.Key, Set: d.columns.Whole(&r.Lazy).Attrs()})
	case matched:
		return d.out.Write(&stream.Event{Time: e.Time, Op: stream.Delete, Key: e.Key})
	}
	return nil
}

type static struct {
	*judge
	out      stream.Sink
	verdicts map[string]bool // of the live keys
}

func (s *static) Write(e *stream.Event) error {
	if err := s.clock.Next(e, func(stream.Time) error { return nil }); err != nil { // a verdict stands
		return err
	}
	if !e.Op.HasKey() {
		if err := s.check(e); err != nil {
			return err
		}
		return s.out.Write(e)
	}
	kept, live := s.verdicts[e.Key]
	if !live && e.Op.IsWhole() {
		r := &record.Record{Key: e.Key}
		r.Apply(s.watch.Narrow(e))
		var err error
		if kept, err = s.conditions.Holds(r); err != nil {
			return err
		}
		s.verdicts[e.Key] = kept
	} else if e.Op == stream.Delete {
		delete(s.verdicts, e.Key)
	}
	if !kept {
		return nil
	}
	return s.out.Write(e.Verbatim())
}
