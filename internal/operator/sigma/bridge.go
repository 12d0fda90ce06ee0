package sigma

import (
	"container/list"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A bridge is --bridge. A record that leaves its input opens a gap. Until it is known whether the
// record comes back in time, all later output waits in a queue. If it does not, its delete is
// written where the gap opened. While no gap is open, nothing waits.
type bridge struct {
	length clock.Duration
	zone   *time.Location
	out    stream.Sink

	instants record.Instants
	records  record.Index[bridged]
	columns  *record.Columns
	differ   record.Differ
	moved    []*bridged // those that came or went in this instant
	gaps     list.List  // of *gap, oldest first
	queue    queue
}

// A bridged record is one that is live in the input, or may yet come back.
type bridged struct {
	live  bool // at the end of the previous instant, or in the checkpoint
	moved bool
	// Lazy is the record as the output has it.
	record.Lazy
	// arrival is the record since it came in this instant, or nil if it went.
	arrival *record.Record
	gap     *list.Element
}

type gap struct {
	of               *bridged
	opened, deadline stream.Time
	position         int64 // the number of events that were queued before it
}

func newBridge(length clock.Duration, out stream.Sink) *bridge {
	return &bridge{length: length, out: out, columns: record.NewColumns(record.NewWatch())}
}

func (b *bridge) Write(e *stream.Event) (err error) {
	later := e.Time != b.instants.Time
	if err := b.instants.Next(e, b.finishInstant); err != nil {
		return err
	}
	switch {
	case e.Op == stream.Begin:
		b.zone, err = clock.ChooseZone("", e.Zone())
	case e.Op == stream.End:
		err = b.release(stream.MaxTime + 1)
		b.queue.reading.Close()
	case later || e.Op == stream.Tick:
		err = b.release(e.Time)
	}
	if err != nil {
		return err
	}
	if e.Op.HasKey() {
		return b.take(e)
	}
	return b.emit(e)
}

func (b *bridge) take(e *stream.Event) error {
	r := b.records.Get(e.Key)
	switch {
	case r == nil && !e.Op.IsWhole():
		return nil
	case r == nil:
		r = b.records.Put(e.Key, bridged{Lazy: record.NewLazy(e.Key), live: e.Op == stream.State})
	}
	switch {
	case r.live && !r.moved && e.Op != stream.Delete:
		b.columns.Apply(&r.Lazy, e)
		return b.emit(e.Verbatim())
	case e.Op == stream.Delete:
		r.arrival = nil
	case e.Op.IsWhole():
		r.arrival = &record.Record{Key: e.Key}
		r.arrival.Apply(e)
	case r.arrival != nil:
		r.arrival.Apply(e)
	}
	if !r.moved {
		r.moved, b.moved = true, append(b.moved, r)
	}
	return nil
}

func (b *bridge) finishInstant() error {
	now := b.instants.Time
	for _, r := range b.moved {
		switch {
		case r.arrival != nil:
			if err := b.arrive(r, now); err != nil {
				return err
			}
		case r.live:
			r.gap = b.gaps.PushBack(&gap{r, now, b.length.Add(now, 1, b.zone), b.queue.pushed})
		case r.gap == nil: // it came and went within the instant
			b.records.Delete(r.Key())
		}
		r.live, r.moved, r.arrival = r.arrival != nil, false, nil
	}
	b.moved = b.moved[:0]
	return nil
}

// arrive writes a record that is new, or what changed in one that is back in time.
func (b *bridge) arrive(r *bridged, now stream.Time) error {
	// With a calendar duration, a gap that is past its deadline may still wait behind one that is not.
	inTime := r.gap != nil && now <= r.gap.Value.(*gap).deadline
	if inTime {
		b.gaps.Remove(r.gap)
	}
	var old *record.Record
	if inTime || r.live {
		old = b.columns.Whole(&r.Lazy)
	}
	r.gap = nil
	delta, changed := b.differ.Delta(now, r.Key(), old, r.arrival.Attrs())
	if !changed {
		return nil
	}
	b.columns.Apply(&r.Lazy, &delta)
	return b.emit(&delta)
}

func (b *bridge) emit(e *stream.Event) error {
	if b.gaps.Len() == 0 && b.queue.popped == b.queue.pushed {
		return b.out.Write(e)
	}
	return b.queue.push(e)
}

// release writes all that comes before the first gap that can still be bridged at the given time.
func (b *bridge) release(now stream.Time) error {
	for first := b.gaps.Front(); first != nil; first = b.gaps.Front() {
		g := first.Value.(*gap)
		if err := b.writeQueued(g.position); err != nil || now <= g.deadline {
			return err
		}
		if b.gaps.Remove(first); g.of.gap == first {
			b.records.Delete(g.of.Key())
		}
		if err := b.out.Write(&stream.Event{Time: g.opened, Op: stream.Delete, Key: g.of.Key()}); err != nil {
			return err
		}
	}
	return b.writeQueued(b.queue.pushed)
}

func (b *bridge) writeQueued(position int64) error {
	for b.queue.popped < position {
		e, err := b.queue.pop()
		if err != nil {
			return err
		}
		if err := b.out.Write(e.Verbatim()); err != nil {
			return err
		}
	}
	return nil
}
