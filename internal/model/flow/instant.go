package flow

import (
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// Instants is record.Instants for events.
type Instants struct{ record.Instants }

// Next calls finish if e shows that an instant is over.
func (in *Instants) Next(e *Event, finish func() error) error { return in.Reach(e.Time, e.Op, finish) }

// A Settler is a record.Settler for events.
type Settler struct {
	settler record.Settler
	cause   Event
}

// Next calls settle if e shows that the checkpoint or an instant is over.
func (s *Settler) Next(e *Event, settle func(cause *Event) error) error {
	if s.settler.IsAmid(e.Time, e.Op) {
		return nil
	}
	return s.settler.Next(&stream.Event{Time: e.Time, Op: e.Op}, func(cause *stream.Event) error {
		s.cause.Time, s.cause.Op = cause.Time, cause.Op
		return settle(&s.cause)
	})
}
