package mu

import (
	"fmt"

	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A weaver interleaves streams that hold different records of one window.
type weaver struct {
	inputs []*input
	out    stream.Sink
	owners map[string]*input // of the live keys

	now     stream.Time
	spanned bool // the instant's span line has been written
}

// sideBySide writes all that lies between the inputs' begin and end lines, and returns the end.
func sideBySide(inputs []*input, out stream.Sink) (end *stream.Event, err error) {
	w := &weaver{inputs: inputs, out: out, owners: map[string]*input{}}
	for _, in := range inputs {
		if err := w.takeWhile(in, func(e *stream.Event) bool { return e.Op == stream.State }); err != nil {
			return nil, err
		}
	}
	for {
		w.now = stream.MaxTime + 1
		for _, in := range inputs {
			if e, err := in.Peek(); err != nil {
				return nil, err
			} else if e.Op != stream.End {
				w.now = min(w.now, e.Time)
			}
		}
		if end, err := w.checkEnds(); end != nil || err != nil {
			return end, err
		}
		if err := w.instant(); err != nil {
			return nil, err
		}
	}
}

// checkEnds returns the end line once all inputs have reached theirs. It refuses
// to go on past an input's end, since nothing says what its records did then.
func (w *weaver) checkEnds() (*stream.Event, error) {
	latest := w.inputs[0]
	for _, in := range w.inputs {
		if in.Head().Time > latest.Head().Time {
			latest = in
		}
	}
	for _, in := range w.inputs {
		// Followed streams end wherever their own clocks stood.
		if in.Head().Op == stream.End && in.Head().Time < latest.Head().Time && !in.begin.Live() {
			return nil, fmt.Errorf("%s ends at %v, but %s begins with it and goes on; give tau the same FROM and TO for both", in.Name, in.Head().Time, latest.Name)
		}
	}
	if w.now > stream.MaxTime {
		return latest.Head(), nil
	}
	return nil, nil
}

// instant makes one instant of those that the inputs have at w.now.
func (w *weaver) instant() error {
	if err := w.span(); err != nil {
		return err
	}
	for _, in := range w.inputs {
		if err := w.takeWhile(in, w.isInside); err != nil {
			return err
		}
	}
	return w.tick()
}

// span writes one span line for those with which the inputs start the instant.
func (w *weaver) span() error {
	var notes operator.SpanNotes
	w.spanned = false
	for _, in := range w.inputs {
		if in.Head().Op == stream.Span && in.Head().Time == w.now {
			notes.Add(operator.NotesOf(in.Take()))
			w.spanned = true
		}
	}
	if !w.spanned {
		return nil
	}
	return w.out.Write(notes.Line(w.now))
}

// tick writes one tick for those with which the inputs end the instant.
func (w *weaver) tick() error {
	var tick *stream.Event
	marked := false
	for _, in := range w.inputs {
		if in.Head().Op == stream.Tick && in.Head().Time == w.now {
			tick = in.Take()
			if observation, isMark := operator.ObservationOf(tick); isMark {
				in.observation, marked = observation, true
			}
		}
	}
	switch {
	case tick == nil:
		return nil
	case !marked:
		return w.out.Write(tick)
	}
	all := w.inputs[0].observation
	for _, in := range w.inputs[1:] {
		all = all.Beside(in.observation)
	}
	return w.out.Write(all.Mark(w.now))
}

func (w *weaver) isInside(e *stream.Event) bool {
	return e.Time == w.now && e.Op != stream.Tick && e.Op != stream.End
}

func (w *weaver) takeWhile(in *input, wanted func(*stream.Event) bool) error {
	for {
		e, err := in.Peek()
		if err != nil || !wanted(e) {
			return err
		}
		if err := w.take(in, e); err != nil {
			return err
		}
		in.Take()
	}
}

func (w *weaver) take(in *input, e *stream.Event) error {
	switch {
	case e.Op == stream.Span && w.spanned:
		return nil
	case e.Op == stream.Span:
		w.spanned = true
	case len(w.inputs) == 1:
	case e.Op.IsWhole():
		if err := w.claim(in, e); err != nil {
			return err
		}
	case w.owners[e.Key] != in: // it is not live there, and must not touch another input's record
		return nil
	case e.Op == stream.Delete:
		delete(w.owners, e.Key)
	}
	return w.out.Write(e.Verbatim())
}

// claim gives a key to an input. A record may move between inputs within an
// instant, so its owner first gets the chance to delete it.
func (w *weaver) claim(in *input, e *stream.Event) error {
	if owner := w.owners[e.Key]; owner != nil && owner != in && !owner.waiting && e.Op == stream.Create {
		in.waiting = true
		err := w.takeWhile(owner, func(next *stream.Event) bool { return w.owners[e.Key] == owner && w.isInside(next) })
		if in.waiting = false; err != nil {
			return err
		}
	}
	if owner := w.owners[e.Key]; owner != nil && owner != in {
		return in.Locate(fmt.Errorf("%s is also live in %s at %v; streams that begin together must hold different records", e.Key, owner.Name, e.Time))
	}
	w.owners[e.Key] = in
	return nil
}
