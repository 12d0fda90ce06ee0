// Package events stores logs in which each record has its own time.
package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// Options are the flags that only a log has. Paths are as the user typed them.
type Options struct {
	Patch      bool
	Add, Count []string
}

// A log is what a run knows about its events so far.
type log struct {
	*feed.Feed
	Options
	sources []source.Source
	totals  []*record.Selector
	endless bool // the input is a pipe
	floors  map[string]floor
}

// A floor is where a class stood when the run first met it.
type floor struct {
	clock stream.Time
	// stored counts the events that it already had at that time, and replaying tells that this input has older ones too.
	stored    int64
	replaying bool
}

// Store takes the events of some sources. A pipe is read until it closes or ctx is done.
func Store(ctx context.Context, to *feed.Feed, x *extract.Extractor, sources []source.Source, options Options) error {
	l := &log{Feed: to, Options: options, sources: sources, floors: map[string]floor{}}
	for _, text := range slices.Concat(options.Add, options.Count) {
		selector, err := record.ParseSelector(extract.Literal(text))
		if err != nil {
			return err
		}
		l.totals = append(l.totals, selector)
	}
	l.endless = slices.ContainsFunc(sources, source.Source.MayBeCut)
	results := x.ReadEvents(sources, l.endless, to.SkipBad)
	if l.endless {
		return l.storePipe(ctx, results)
	}
	return l.storeFiles(ctx, results)
}

var errInterrupted = errors.New("interrupted; nothing was stored")

// storeFiles stores all the events, or none.
func (l *log) storeFiles(ctx context.Context, results iter.Seq2[int, extract.Result]) error {
	events := &sorted{shard: l.Shard}
	defer events.Close()
	for from, result := range results {
		if ctx.Err() != nil {
			return errInterrupted
		}
		if err := l.add(events, from, &result); err != nil {
			return err
		}
	}
	return l.commit(ctx, events)
}

func (l *log) add(events *sorted, from int, result *extract.Result) error {
	if result.Err != nil {
		return l.Refuse(l.sources[from].Name, result.Err)
	}
	return events.add(from, &result.Event)
}

// A batch is the events of one transaction.
type batch struct {
	*log
	tx      *feed.Tx
	classes map[string]*class
}

// A class is one that a batch has met.
type class struct {
	*feed.Class
	floor
	reached stream.Time // by its last event, of any shard
}

// commit stores some events. If one from a pipe is refused, those before it are kept, since they cannot be read again.
func (l *log) commit(ctx context.Context, events *sorted) (refusal error) {
	if events.count == 0 {
		return nil
	}
	var b *batch
	err := l.Update(func(tx *feed.Tx) error {
		b = &batch{l, tx, map[string]*class{}}
		refusal = events.each(func(e *event) error {
			if ctx.Err() != nil {
				return errInterrupted
			}
			return b.take(e)
		})
		if refusal != nil && (!l.endless || source.IsFatal(refusal) || l.Stored == 0) {
			return refusal
		}
		return b.end()
	})
	if err != nil {
		return err
	}
	for name, c := range b.classes {
		l.floors[name] = c.floor
	}
	return refusal
}

// open returns a class, and notes its floor before anything is written to it.
func (b *batch) open(name string) (*class, error) {
	if c := b.classes[name]; c != nil {
		return c, nil
	}
	opened, err := b.tx.Class(name)
	if err != nil {
		return nil, err
	}
	b.tx.Fed(name)
	f, known := b.floors[name]
	if meta := opened.Meta; !known {
		if f.clock = stream.MinTime; meta.Started {
			f.clock = meta.Clock
		}
		if meta.Events.Last == f.clock {
			f.stored = meta.Events.AtLast
		}
	}
	b.classes[name] = &class{opened, f, stream.MinTime}
	return b.classes[name], nil
}

func (b *batch) take(e *event) error {
	c, err := b.open(e.Class)
	if err != nil {
		return err
	}
	if e.otherShards {
		return source.Fatal(b.pass(c, e))
	}
	if err = b.date(c, e); err == nil {
		err = b.store(c, e)
	}
	if err != nil {
		return b.Refuse(b.sources[e.source].Name, fmt.Errorf("%v: %w", e.Place, err))
	}
	b.Stored++
	return nil
}

// pass does what other shards' events would do to the whole class, but for their records.
// So a shard exists before its first event, and knows a log that it has read before.
func (b *batch) pass(c *class, e *event) error {
	c.replaying, c.reached = c.replaying || e.Time < c.clock, max(c.reached, e.until)
	if c.CheckTime(e.Time) != nil { //nolint:nilerr // the shard that owns it will object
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
		b.keepTotals(c, key)
		return true
	})
	return source.Fatal(cmp.Or(err, c.SetRules(t, c.Rules, never)))
}

func never(string) bool { return false }

// end ticks each class at its last event. Other shards' events may take it past its own.
func (b *batch) end() error {
	for _, c := range b.classes {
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

func (b *batch) store(c *class, e *event) error {
	if err := b.advance(c, e.Time); err != nil {
		return err
	}
	if err := b.apply(c, e); err != nil {
		return err
	}
	if c.Meta.Events.Last != e.Time {
		c.Meta.Events = ledger.Events{Last: e.Time}
	}
	c.Meta.Events.AtLast++
	c.Meta.Ingested += int64(e.size) + 1
	return nil
}

// date refuses an event from before this run, which would count twice. One
// that a pipe merely delivers late takes the class's clock.
func (b *batch) date(c *class, e *event) error {
	// The clocks may have gone back between two runs. With --skip-bad, older events are rather those of a log that is read again.
	if e.Time < e.Reading.Second && c.Meta.Started && !b.SkipBad {
		e.Time = e.Reading.After(c.Meta.Clock)
	}
	behind := c.CheckTime(e.Time)
	switch {
	case e.Time < c.clock:
		c.replaying = true
		return behind
	case e.Time == c.clock && c.stored > 0 && c.replaying:
		c.stored--
		return errors.New("an earlier run has stored it")
	case e.Time == c.clock && c.stored > 0 && len(b.totals) > 0:
		c.stored = 0
		b.Warn.Printf("class %s already has events at %v, and those given for that time are added to them; if they are the same ones, they now count twice", c.Name, e.Time)
	}
	if behind != nil {
		b.Warn.Printf("%v is dated %v, but came after %v, and takes that time; events in a file are sorted first", e.Place, e.Time, c.Meta.Clock)
		e.Time = c.Meta.Clock
	}
	return nil
}
