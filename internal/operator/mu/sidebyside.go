package mu

import (
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// A weaver interleaves streams that hold different records of one window.
type weaver struct {
	inputs []*input
	out    flow.Sink
	keys   flow.Keys
	owners flow.ByID[*input] // of the live keys
	ids    flow.IDs          // takes the place of those two if the inputs were dealt
	passed flow.Event

	// times has that of each input's next line, or never for its end.
	times    []stream.Time
	hasEnded bool // any input
	// The due inputs have a line at now. The lines about records are taken up to until.
	due        []*input
	now, until stream.Time
	spanned    bool // the instant's span line has been written
}

const never = stream.MaxTime + 1

// sideBySide writes all that lies between the inputs' begin and end lines, and returns the end.
func sideBySide(inputs []*input, out flow.Sink) (end *flow.Event, err error) {
	w := &weaver{inputs: inputs, out: out, times: make([]stream.Time, len(inputs)), due: slices.Clone(inputs)}
	for i, in := range inputs {
		in.number = i
		if err := w.takeWhile(in, func(e *flow.Event) bool { return e.Op == stream.State }); err != nil {
			return nil, err
		}
	}
	horizon := flow.HorizonOf(out)
	for {
		if err := w.advance(); err != nil {
			return nil, err
		}
		if end, err := w.checkEnds(); end != nil || err != nil {
			return end, err
		}
		w.until = w.now + 1
		if horizon != nil && inputs[0].IsDealt {
			w.until = horizon(w.now)
		}
		if err := w.instant(); err != nil {
			return nil, err
		}
	}
}

// advance finds the next instant. Only the inputs that were due have moved.
func (w *weaver) advance() error {
	for _, in := range w.due {
		e, err := in.peek()
		if err != nil {
			return err
		}
		w.times[in.number] = e.Time
		if e.Op == stream.End {
			w.times[in.number], w.hasEnded = never, true
		}
	}
	w.now, w.due = slices.Min(w.times), w.due[:0]
	for i, t := range w.times {
		if t == w.now {
			w.due = append(w.due, w.inputs[i])
		}
	}
	return nil
}

// checkEnds returns the end line once all inputs have reached theirs. It refuses
// to go on past an input's end, since nothing says what its records did then.
func (w *weaver) checkEnds() (*flow.Event, error) {
	if !w.hasEnded {
		return nil, nil
	}
	latest := w.inputs[0]
	for _, in := range w.inputs {
		if in.head.Time > latest.head.Time {
			latest = in
		}
	}
	for _, in := range w.inputs {
		// Followed streams end wherever their own clocks stood.
		if in.head.Op == stream.End && in.head.Time < latest.head.Time && !in.begin.Live() {
			return nil, fmt.Errorf("%s ends at %v, but %s begins with it and goes on; give tau the same FROM and TO for both", in.name, in.head.Time, latest.name)
		}
	}
	if w.now == never {
		return latest.head, nil
	}
	return nil, nil
}

// instant makes one instant of those that the inputs have at w.now.
func (w *weaver) instant() error {
	if err := w.span(); err != nil {
		return err
	}
	for _, in := range w.due {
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
	for _, in := range w.due {
		if in.head.Op == stream.Span {
			notes.Add(operator.NotesOf(in.take().Line()))
			w.spanned = true
		}
	}
	if !w.spanned {
		return nil
	}
	return w.out.Take(flow.Keyless(notes.Line(w.now)))
}

// tick writes one tick for those with which the inputs end the instant.
func (w *weaver) tick() error {
	var tick *flow.Event
	marked := false
	for _, in := range w.due {
		if in.head.Op == stream.Tick && in.head.Time == w.now {
			tick = in.take()
			if observation, isMark := operator.ObservationOf(tick.Line()); isMark {
				in.observation, marked = observation, true
			}
		}
	}
	switch {
	case tick == nil:
		return nil
	case !marked:
		return w.out.Take(tick)
	}
	all := w.inputs[0].observation
	for _, in := range w.inputs[1:] {
		all = all.Beside(in.observation)
	}
	return w.out.Take(flow.Keyless(all.Mark(w.now)))
}

func (w *weaver) isInside(e *flow.Event) bool {
	return e.Op.HasKey() && e.Time < w.until || e.Op == stream.Span && e.Time == w.now
}

func (w *weaver) takeWhile(in *input, wanted func(*flow.Event) bool) error {
	for {
		e, err := in.peek()
		if err != nil || !wanted(e) {
			return err
		}
		if err := w.take(in, e); err != nil {
			return err
		}
		in.take()
	}
}

func (w *weaver) take(in *input, e *flow.Event) error {
	switch {
	case e.Op == stream.Span && w.spanned:
		return nil
	case e.Op == stream.Span:
		w.spanned = true
		return w.out.Take(e)
	case len(w.inputs) == 1:
		return w.out.Take(e)
	}
	number := in.ids.At(e.ID)
	switch {
	case *number != 0:
	case in.IsDealt:
		*number = w.ids.New() + 1
	default:
		if err := w.claim(in, e); err != nil {
			return err
		}
	}
	id := *number - 1
	switch {
	case e.Op != stream.Delete:
	case in.IsDealt:
		*number = 0
		w.ids.Free(id)
	default:
		*number, w.owners[id] = 0, nil
		w.keys.Remove(id)
	}
	return w.out.Take(e.Renumbered(id, &w.passed))
}

// claim gives a key to an input. A record may move between inputs within an
// instant, so its owner first gets the chance to delete it.
func (w *weaver) claim(in *input, e *flow.Event) error {
	id := w.keys.Add(e.Key)
	if owner := *w.owners.At(id); owner != nil && !owner.waiting && e.Op == stream.Create {
		in.waiting = true
		err := w.takeWhile(owner, func(next *flow.Event) bool { return w.owners[id] == owner && w.isInside(next) })
		in.waiting = false
		if err != nil {
			return err
		}
		id = w.keys.Add(e.Key)
	}
	if owner := *w.owners.At(id); owner != nil {
		return in.locate(fmt.Errorf("%s is also live in %s at %v; streams that begin together must hold different records", e.Key, owner.name, e.Time))
	}
	w.owners[id], in.ids[e.ID] = in, id+1
	return nil
}
