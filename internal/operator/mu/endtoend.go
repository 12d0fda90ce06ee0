package mu

import (
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/record"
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
	// and creates its records instead.
	stale map[string]bool
}

func newEndToEnd(out stream.Sink) *endToEnd {
	return &endToEnd{out: out, mirror: record.NewMirror(out), stale: map[string]bool{}}
}

func (j *endToEnd) next(begin stream.Time, isFirst, isLast bool) {
	j.seam, j.inSeam, j.isLast = begin, !isFirst, isLast
	for key := range j.mirror.Live {
		j.stale[key] = true
	}
}

func (j *endToEnd) Write(e *stream.Event) error {
	switch {
	case !j.inSeam:
	case e.Op == stream.State:
		j.checkpoint = append(j.checkpoint, e.Clone())
		return nil
	case e.Time > j.seam || e.Op == stream.Tick:
		if err := j.closeSeam(); err != nil {
			return err
		}
	case e.Op.HasKey():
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

func (j *endToEnd) closeSeam() error {
	j.inSeam = false
	if err := j.applyCheckpoint(); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(j.stale)) {
		if err := j.mirror.Delete(j.seam, key); err != nil {
			return err
		}
	}
	clear(j.stale)
	return nil
}
