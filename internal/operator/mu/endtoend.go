package mu

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// An endToEnd takes the lines of one window after another. A seam is the first
// instant of a later window, where its checkpoint becomes deltas.
type endToEnd struct {
	out    flow.Sink
	mirror *flow.Mirror
	live   flow.ByID[*flow.Written] // by their numbers in the current window
	whole  flow.Record
	passed flow.Event
	isLast bool // no later checkpoint will be compared with the live records

	inSeam     bool
	seam       stream.Time
	checkpoint flow.Backlog // held back, since a span line goes ahead of its deltas
	// stale holds the keys of the earlier window that the later one has yet to
	// mention. They last to the end of the seam, because phi writes no checkpoint
	// and creates its records instead. While nothing is observed it writes none, so they wait for a later seam.
	stale   map[string]*flow.Written
	spanned bool // the seam has a span line

	// written is what the output last said to be observed, and read what the current window did.
	written, read operator.Observation
}

func newEndToEnd(out flow.Sink) *endToEnd {
	return &endToEnd{out: out, mirror: flow.NewMirror(out), stale: map[string]*flow.Written{}}
}

func (j *endToEnd) next(begin stream.Time, isFirst, isLast bool) {
	j.seam, j.inSeam, j.isLast, j.spanned, j.read = begin, !isFirst, isLast, false, operator.Observation{}
	for _, w := range j.live {
		if w != nil {
			j.stale[w.Key] = w
		}
	}
	j.live = nil
}

func (j *endToEnd) Take(e *flow.Event) error {
	if j.inSeam && e.Time > j.seam {
		if err := j.finish(); err != nil {
			return err
		}
	}
	if !j.inSeam && len(j.stale) > 0 {
		j.seam, j.inSeam, j.spanned = e.Time, true, false
	}
	switch {
	case e.Op == stream.Tick:
		return j.tick(e)
	case !j.inSeam:
	case e.Op == stream.State:
		j.checkpoint.Add(e)
		return nil
	case e.Op == stream.Span:
		j.spanned = true
	default:
		if err := j.applyCheckpoint(); err != nil {
			return err
		}
		if e.Op == stream.Create && j.stale[e.Key] != nil {
			return j.restate(e)
		}
	}
	if !e.Op.HasKey() {
		return j.out.Take(e)
	}
	return j.pass(e)
}

func (j *endToEnd) pass(e *flow.Event) error {
	slot := j.live.At(e.ID)
	if *slot == nil {
		*slot = &flow.Written{}
	}
	w := *slot
	switch {
	case e.Op == stream.Delete:
		*slot = nil
		return j.mirror.Delete(w, e.Time)
	case !j.isLast:
		w.Apply(e)
		e = e.NotOnly(&j.passed)
	}
	return j.mirror.Pass(w, e)
}

func (j *endToEnd) tick(e *flow.Event) error {
	observation, isMark := operator.ObservationOf(e.Line())
	if isMark {
		j.read = observation
	}
	if !j.inSeam {
		j.written = j.read
		return j.out.Take(e)
	}
	differs := !j.read.Equal(j.written)
	// A mark that only repeats that of the earlier window was no tick of the whole history.
	if err := j.finish(); err != nil || differs || isMark && !j.spanned {
		return err
	}
	return j.mirror.Mark(e.Time, stream.Tick)
}

// restate writes what differs between a whole record and the live one.
func (j *endToEnd) restate(e *flow.Event) error {
	w := j.stale[e.Key]
	if w == nil {
		w = &flow.Written{}
	}
	delete(j.stale, e.Key)
	*j.live.At(e.ID) = w
	j.whole.Apply(e) // a line may repeat a name
	return j.mirror.Put(w, j.seam, e.Key, j.whole.Attrs())
}

func (j *endToEnd) applyCheckpoint() error {
	events := j.checkpoint.Take()
	for i := range events {
		if err := j.restate(&events[i]); err != nil {
			return err
		}
	}
	return nil
}

// finish closes the seam, if one is open.
func (j *endToEnd) finish() error {
	if !j.inSeam {
		return nil
	}
	j.inSeam = false
	if err := j.applyCheckpoint(); err != nil {
		return err
	}
	if !j.read.Unobserved.All() {
		for _, key := range slices.Sorted(maps.Keys(j.stale)) {
			if err := j.mirror.Delete(j.stale[key], j.seam); err != nil {
				return err
			}
		}
		clear(j.stale)
	}
	if j.read.Equal(j.written) {
		return nil
	}
	j.written = j.read
	return j.out.Take(flow.Keyless(j.read.Mark(j.seam)))
}
