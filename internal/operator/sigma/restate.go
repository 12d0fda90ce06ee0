package sigma

import "github.com/deltapipe/deltapipe/stream"

// A Restater is a selection whose source may leave out updates of a record that does not match.
type Restater interface {
	// Restate gives such a record whole again, with no change in what the conditions read.
	Restate(whole *stream.Event)
}

func (d *dynamic) Restate(whole *stream.Event) {
	if r := d.live.Get(whole.Key); r != nil {
		d.columns.ApplyUnwatched(&r.Lazy, whole) // its names must not reach a warning's suggestion
	}
}
