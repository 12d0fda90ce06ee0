package events

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/stream"
)

// A batch is the events of one transaction. It works on a copy of the log's parts, since it may be repeated.
type batch struct {
	*log
	ctx     context.Context
	tx      *feed.Tx
	events  *sorted
	parts   []part
	classes map[string]*class
	ends
	taken map[match]int // the events that have the hash of a remembered one
}

// A class is one that a batch has met.
type class struct {
	*feed.Class
	before  *memory
	clock   stream.Time // before the batch
	settled stream.Time // its history up to then was pruned, or has a gap
	reached stream.Time // by its last event, of any shard
	// byKey has the recent events of each record, once a straggler has needed them.
	byKey map[uint64][]ledger.Logged
	past  *past
	// repeats becomes that of its Meta when the batch ends.
	repeats ledger.Repeats
	cache   repeatCache
	instant instant
}

// commit stores some events. If one from a pipe is refused, those before it are kept, since they cannot be read again.
func (l *log) commit(ctx context.Context, events *sorted) (refusal error) {
	if events.count == 0 {
		return nil
	}
	var b *batch
	err := l.Update(func(tx *feed.Tx) error {
		b = &batch{log: l, ctx: ctx, tx: tx, events: events, parts: slices.Clone(l.parts), classes: map[string]*class{}, taken: map[match]int{}}
		if refusal = b.store(); refusal != nil && (!l.endless || source.IsFatal(refusal) || l.Stored == 0) {
			return refusal
		}
		return b.end(refusal == nil)
	})
	if err != nil {
		return err
	}
	l.parts = b.parts
	for i := range l.parts {
		l.parts[i].committed = l.parts[i].Count
	}
	for name, c := range b.classes {
		l.before[name] = c.before
	}
	for m, n := range b.taken {
		l.before[l.parts[m.part].class].taken[m] += n
	}
	return refusal
}

func (b *batch) store() error {
	mayBeLate := false
	for _, p := range b.parts {
		c, err := b.open(p.class)
		if err != nil {
			return err
		}
		mayBeLate = mayBeLate || p.first < c.clock && b.canRewind(c)
	}
	if err := b.findRepeats(); err != nil {
		return err
	}
	if mayBeLate {
		if err := b.storeLate(); err != nil {
			return err
		}
	}
	return b.eachNew(func(c *class, e *event, refusal error) error {
		switch {
		case e.otherShards:
			return source.Fatal(b.pass(c, e))
		case refusal != nil:
			return b.refuse(e, refusal)
		case b.isLate(c, e):
			return nil // storeLate has dealt with it
		}
		return b.count(c, e, b.storeInPresent(c, e))
	})
}

// eachNew visits the events that no earlier run has stored, with the reason if one cannot be stored now.
func (b *batch) eachNew(visit func(c *class, e *event, refusal error) error) error {
	return b.events.each(func(e *event) error {
		if b.ctx.Err() != nil {
			return errInterrupted
		}
		c, err := b.open(e.Class)
		if err != nil {
			return err
		} else if e.otherShards {
			return visit(c, e, nil)
		}
		isRepeat, refusal := b.isRepeat(c, e)
		if isRepeat {
			return nil
		}
		return visit(c, e, refusal)
	})
}

func (b *batch) open(name string) (*class, error) {
	if c := b.classes[name]; c != nil {
		return c, nil
	}
	opened, err := b.tx.Class(name)
	if err != nil {
		return nil, err
	}
	b.tx.Fed(name)
	c := &class{Class: opened, before: b.before[name], clock: stream.MinTime, settled: stream.MinTime, reached: stream.MinTime}
	if c.Meta.Started {
		c.clock = c.Meta.Clock
	}
	if tx, isDatabase := b.tx.Book.(*db.Tx); isDatabase {
		c.settled = rewrite.Settled(tx, name)
	}
	if c.Notes.Logs == nil {
		c.Notes.Logs = &ledger.Logs{Unknown: c.clock, Since: c.clock}
	}
	if c.before == nil {
		c.before = recall(c.Notes.Logs, c.clock)
	}
	c.repeats, c.instant = c.Meta.CopyRepeats(), lastInstant(c.Notes.Logs, c.clock)
	b.classes[name] = c
	return c, nil
}

func (b *batch) refuse(e *event, err error) error {
	return b.Refuse(b.sources[b.parts[e.part].source].Name, fmt.Errorf("%v: %w", e.Place, err))
}

// count takes the outcome of storing an event.
func (b *batch) count(c *class, e *event, err error) error {
	if err != nil {
		return b.refuse(e, err)
	}
	b.Stored++
	c.Meta.Ingested += int64(e.size) + 1
	if t := max(e.Time, c.Meta.Clock); !b.isLate(c, e) {
		if c.Meta.Events.Last != t {
			c.Meta.Events = ledger.Events{Last: t}
		}
		c.Meta.Events.AtLast++
	}
	b.remember(c, e, e.Time < c.Meta.Clock && !b.isLate(c, e))
	return nil
}

// pass does what other shards' events would do to the whole class, but for their records. So a shard exists before its first event.
func (b *batch) pass(c *class, e *event) error {
	c.reached = max(c.reached, e.until)
	if c.Meta.Started && e.Time < c.Meta.Clock {
		return nil
	}
	if err := b.advance(c, e.Time); err != nil || c.Meta.Started {
		return err
	}
	return c.Tick(e.Time)
}

// advance brings a class to the time of its next event.
func (b *batch) advance(c *class, t stream.Time) error {
	c.reached = max(c.reached, t)
	err := c.Expire(t, func(key string) bool {
		b.keepTotals(c.Class, key)
		return true
	})
	return source.Fatal(cmp.Or(err, c.SetRules(t, c.Rules, never)))
}

func never(string) bool { return false }

// end ticks each class at its last event, which other shards' may be. If all the batch was taken, its logs get their marks.
func (b *batch) end(whole bool) error {
	if whole {
		b.mark()
	}
	for _, c := range b.classes {
		b.trim(c)
		c.Meta.Repeats = c.allRepeats()
		if c.reached == stream.MinTime {
			continue
		}
		t := c.reached
		if c.Meta.Started {
			t = max(t, c.Meta.Clock)
		}
		if err := cmp.Or(b.advance(c, t), c.Tick(t)); err != nil {
			return err
		}
	}
	return nil
}

// storeInPresent adds an event to the end of its class's history.
func (b *batch) storeInPresent(c *class, e *event) error {
	if !c.Meta.Started {
		return cmp.Or(b.advance(c, e.Time), b.noteTraceless(c, e), b.apply(c.Class, e))
	}
	if e.Time < e.Reading.Second { // the clocks may have gone back between two runs
		e.Time = e.Reading.After(c.Meta.Clock)
	}
	moved := *e
	moved.Time = max(e.Time, c.Meta.Clock)
	if err := b.advance(c, moved.Time); err != nil {
		return err
	}
	if e.Time < moved.Time && !b.onArrival {
		c.repeats.Add(ledger.WholeRecord, moved.Time)
		return b.storeStraggler(c, e.Time, &moved)
	}
	return cmp.Or(b.noteTraceless(c, &moved), b.apply(c.Class, &moved))
}
