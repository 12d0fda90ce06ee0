package record

import "github.com/deltapipe/deltapipe/stream"

// Instants finds the ends of a stream's instants, for operators that act only
// on whole ones. The zero value is ready to use.
type Instants struct {
	// Time is that of the instant under way, or of the one that just ended.
	Time stream.Time
	open bool
}

// Next is called with each event before the operator takes it in. If the event
// shows that an instant is over, Next calls finish first.
func (in *Instants) Next(e *stream.Event, finish func() error) error {
	return in.Reach(e.Time, e.Op, finish)
}

// Reach is Next for an event with the given time and op.
func (in *Instants) Reach(t stream.Time, op stream.Op, finish func() error) error {
	closes := op == stream.Tick || op == stream.End
	if in.open && (closes || t != in.Time) {
		if err := finish(); err != nil {
			return err
		}
	}
	in.Time, in.open = t, !closes
	return nil
}

// A Settler finds the moments at which records agree with each other: the end
// of the checkpoint and of each instant. In between, the order of the records
// is arbitrary, so what depends on several of them has to wait.
type Settler struct {
	instants     Instants
	inCheckpoint bool
	cause        stream.Event
}

// Next is called with each event before the operator takes it in, and calls
// settle first if that is due. The event that settle gets has the time and the
// op to write with, as Mirror.Follow needs them.
func (s *Settler) Next(e *stream.Event, settle func(cause *stream.Event) error) error {
	if s.inCheckpoint && e.Op != stream.State {
		if err := settle(s.causeWith(stream.State)); err != nil {
			return err
		}
	}
	s.inCheckpoint = e.Op == stream.State
	return s.instants.Next(e, func() error { return settle(s.causeWith(stream.Update)) })
}

// IsAmid reports whether a line only continues the checkpoint or an instant, so that Next has nothing to do.
func (s *Settler) IsAmid(t stream.Time, op stream.Op) bool {
	return s.instants.open && t == s.instants.Time && op.HasKey() && s.inCheckpoint == (op == stream.State)
}

func (s *Settler) causeWith(op stream.Op) *stream.Event {
	s.cause.Time, s.cause.Op = s.instants.Time, op
	return &s.cause
}
