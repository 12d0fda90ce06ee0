package link

import (
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Settler finds the moments at which records agree with each other: the end
// of the checkpoint and of each instant. In between, the order of the records
// is arbitrary, so what depends on several of them has to wait.
type Settler struct {
	instants     record.Instants
	inCheckpoint bool
}

// Next is called with each event before the operator takes it in, and calls
// settle first if that is due. The event that settle gets has the time and the
// op to write with, as Mirror.Follow needs them.
func (s *Settler) Next(e *stream.Event, settle func(cause *stream.Event) error) error {
	if s.inCheckpoint && e.Op != stream.State {
		if err := settle(&stream.Event{Time: s.instants.Time, Op: stream.State}); err != nil {
			return err
		}
	}
	s.inCheckpoint = e.Op == stream.State
	return s.instants.Next(e, func() error { return settle(&stream.Event{Time: s.instants.Time, Op: stream.Update}) })
}
