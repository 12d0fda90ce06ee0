package sigma

import (
	"container/list"
	"time"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/stream"
)

// A bridge is --bridge. A record that leaves its input opens a gap. Until it is known whether the
// record comes back in time, all later output waits in a queue. If it does not, its delete is
// written where the gap opened. While no gap is open, nothing waits.
type bridge struct {
	length clock.Duration
	zone   *time.Location
	out    flow.Sink

	instants flow.Instants
	byID     flow.ByID[*bridged]
	away     map[string]*bridged // those that are not live in the input
	moved    []*bridged          // those that came or went in this instant
	gaps     list.List           // of *gap, oldest first
	queue    queue
	mirror   *flow.Mirror // which writes to emit
}

// A bridged record is one that is live in the input, or may yet come back.
type bridged struct {
	key   string
	live  bool // at the end of the previous instant, or in the checkpoint
	moved bool
	// written is the record as the output has it.
	written *flow.Written
	// arrival is the record since it came in this instant, or nil if it went.
	arrival *flow.Record
	gap     *list.Element
}

type gap struct {
	of               *bridged
	written          *flow.Written
	opened, deadline stream.Time
	position         int64 // the number of events that were queued before it
}

func newBridge(length clock.Duration, out flow.Sink) *bridge {
	b := &bridge{length: length, out: out, away: map[string]*bridged{}}
	b.mirror = flow.NewMirror(flow.SinkFunc(b.emit))
	return b
}

func (b *bridge) Take(e *flow.Event) (err error) {
	later := e.Time != b.instants.Time
	if err := b.instants.Next(e, b.finishInstant); err != nil {
		return err
	}
	switch {
	case e.Op == stream.Begin:
		b.zone, err = clock.ChooseZone("", e.Line().Zone())
	case e.Op == stream.End:
		err = b.release(stream.MaxTime + 1)
		b.queue.playing.Close()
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

func (b *bridge) take(e *flow.Event) error {
	slot := b.byID.At(e.ID)
	if *slot == nil {
		*slot = b.away[e.Key]
		delete(b.away, e.Key)
	}
	if *slot == nil {
		*slot = &bridged{key: e.Key, written: &flow.Written{}, live: e.Op == stream.State}
	}
	r := *slot
	switch {
	case e.Op == stream.Delete:
		r.arrival, b.away[e.Key], *slot = nil, r, nil
	case r.live && !r.moved:
		r.written.Apply(e)
		return b.mirror.Pass(r.written, e)
	case e.Op.IsWhole():
		r.arrival = &flow.Record{}
		fallthrough
	default:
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
			r.gap = b.gaps.PushBack(&gap{r, r.written, now, b.length.Add(now, 1, b.zone), b.queue.pushed})
		case r.gap == nil: // it came and went within the instant
			delete(b.away, r.key)
		}
		r.live, r.moved, r.arrival = r.arrival != nil, false, nil
	}
	b.moved = b.moved[:0]
	return nil
}

// arrive writes a record that is new, or what changed in one that is back in time.
func (b *bridge) arrive(r *bridged, now stream.Time) error {
	switch {
	case r.gap == nil:
	case now <= r.gap.Value.(*gap).deadline:
		b.gaps.Remove(r.gap)
	default: // with a calendar duration, a gap that is past its deadline may still wait behind one that is not
		r.written = &flow.Written{}
	}
	r.gap = nil
	return b.mirror.Put(r.written, now, r.key, r.arrival.Attrs())
}

func (b *bridge) emit(e *flow.Event) error {
	if e.Op == stream.Delete || b.gaps.Len() == 0 && b.queue.popped == b.queue.pushed { // only release deletes
		return b.out.Take(e)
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
		b.gaps.Remove(first)
		if g.of.gap == first {
			delete(b.away, g.of.key)
		}
		if err := b.mirror.Delete(g.written, g.opened); err != nil {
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
		if err := b.out.Take(e); err != nil {
			return err
		}
	}
	return nil
}
