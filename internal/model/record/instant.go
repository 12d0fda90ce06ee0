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
	closes := e.Op == stream.Tick || e.Op == stream.End
	if in.open && (closes || e.Time != in.Time) {
		if err := finish(); err != nil {
			return err
		}
	}
	in.Time, in.open = e.Time, !closes
	return nil
}
