package mu

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/stream"
)

// An endToEnd takes the lines of one window after another. A seam is the first
// instant of a later window, where its checkpoint becomes deltas.
type endToEnd struct {
	out    stream.Sink
	mirror *record.Mirror
	isLast bool // no later checkpoint will be compared with the live records

	inSeam     bool
	seam       stream.Time
	checkpoint []*stream.Event // held back, since a span line goes ahead of its deltas
	// stale holds the keys of the earlier window that the later one has yet to
	// mention. They last to the end of the seam, because phi writes no checkpoint
	// and creates its records instead. While nothing is observed it writes none, so they wait for a later seam.
	stale   map[string]bool
	spanned bool // the seam has a span line

	// written is what the output last said to be observed, and read what the current window did.
	written, read operator.Observation
}

func newEndToEnd(out stream.Sink) *endToEnd {
	return &endToEnd{out: out, mirror: record.NewMirror(out), stale: map[string]bool{}}
}

func (j *endToEnd) next(begin stream.Time, isFirst, isLast bool) {
	j.seam, j.inSeam, j.isLast, j.spanned, j.read = begin, !isFirst, isLast, false, operator.Observation{}
	for key := range j.mirror.Live {
		j.stale[key] = true
	}
}

func (j *endToEnd) Write(e *stream.Event) error {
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
		j.checkpoint = append(j.checkpoint, e.Clone())
		return nil
	case e.Op == stream.Span:
		j.spanned = true
	default:
		if err := j.applyCheckpoint(); err != nil {
			return err
		}
		if j.stale[e.Key] && e.Op == stream.Create {
			return j.restate(e)
		} else if j.stale[e.Key] {
			return nil
		}
	}
	if j.inSeam || !j.isLast {
		j.mirror.Live.Apply(e)
	}
	return j.out.Write(e)
}

func (j *endToEnd) tick(e *stream.Event) error {
	observation, isMark := operator.ObservationOf(e)
	if isMark {
		j.read = observation
	}
	if !j.inSeam {
		j.written = j.read
		return j.out.Write(e)
	}
	differs := !j.read.Equal(j.written)
	// A mark that only repeats that of the earlier window was no tick of the whole history.
	if err := j.finish(); err != nil || differs || isMark && !j.spanned {
		return err
	}
	return j.out.Write(&stream.Event{Time: e.Time, Op: stream.Tick})
}

// restate writes what differs between a whole record and the live one.
func (j *endToEnd) restate(e *stream.Event) error {
	delete(j.stale, e.Key)
	var whole record.Record
	whole.Replace(e.Set) // a line may repeat a name
	return j.mirror.Put(j.seam, e.Key, whole.Attrs())
}

func (j *endToEnd) applyCheckpoint() error {
	for _, e := range j.checkpoint {
		if err := j.restate(e); err != nil {
			return err
		}
	}
	j.checkpoint = nil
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
			if err := j.mirror.Delete(j.seam, key); err != nil {
				return err
			}
		}
		clear(j.stale)
	}
	if j.read.Equal(j.written) {
		return nil
	}
	j.written = j.read
	return j.out.Write(j.read.Mark(j.seam))
}
