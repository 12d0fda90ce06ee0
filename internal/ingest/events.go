package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// An arrival is an event, or why some input was none.
type arrival struct {
	item
	origin string
	err    error
	// A foreign arrival stands for other shares' events of one class, from its time until this one.
	foreign bool
	until   stream.Time
}

// Events from a pipe are sorted and committed together until it pauses, or the batch is old or large.
const (
	pipePause = 100 * time.Millisecond
	batchSize = 100_000
)

// eventLog is what a run knows about its events so far.
type eventLog struct {
	*Job
	floors map[string]*floor
	late   int
}

// A floor is where a class stood when the run first met it.
type floor struct {
	clock stream.Time
	// stored counts the events that it already had at that time, and replaying tells that this input has older ones too.
	stored    int64
	replaying bool
}

func (j *Job) runEvents(ctx context.Context, origins []Origin) error {
	if origins[0].commit != nil {
		return fault.Usage("--git takes each version of a file as a snapshot; for a log of events, give the file itself")
	}
	endless := slices.ContainsFunc(origins, func(o Origin) bool { return o.pipe && o.modified == nil })
	arrivals := make(chan arrival, 1024)
	go func() {
		defer close(arrivals)
		for _, o := range origins {
			j.readEvents(o, endless, arrivals)
		}
	}()
	log := &eventLog{Job: j, floors: map[string]*floor{}}
	for open := true; open; {
		var batch []arrival
		batch, open = gather(ctx, arrivals, endless)
		if ctx.Err() != nil && !endless {
			return errors.New("interrupted; nothing was stored")
		}
		if err := log.storeBatch(batch, endless); err != nil {
			return err
		}
	}
	if log.late > 1 {
		j.warn.Printf("%d events came too late, and were dated with their class's clock", log.late)
	}
	if ctx.Err() == nil { // otherwise the reader is still at work
		j.report("event")
	}
	return nil
}

func (x *extractor) readEvents(o Origin, endless bool, arrivals chan<- arrival) {
	_, err := x.read(o, endless, func(source *input.Source) error {
		for {
			document, err := source.Next()
			if _, resumable := errors.AsType[*input.LineError](err); err != nil && !resumable {
				return err
			}
			if err == nil {
				err = x.find(document, func(f found) error {
					if it, err := x.event(f); err != nil || x.Shard.Has(it.key) {
						arrivals <- arrival{item: it, origin: o.Name, err: err}
					} else {
						arrivals <- arrival{item: item{class: it.class, time: it.time}, foreign: true, until: it.time}
					}
					return nil
				})
			}
			if err != nil {
				arrivals <- arrival{origin: o.Name, err: err}
			}
		}
	})
	if !errors.Is(err, io.EOF) && !errors.Is(err, input.ErrEmpty) { // a log may well have no events
		arrivals <- arrival{origin: o.Name, err: err}
	}
}

func (x *extractor) event(f found) (item, error) {
	it, err := x.identify(f)
	if err != nil {
		return it, err
	}
	v, err := require(x.events, "time", f)
	if err != nil {
		return it, err
	}
	if it.time, err = clock.FromValue(v, x.Zone); err == nil {
		err = ledger.CheckNotFuture(it.time)
	}
	if err != nil {
		return it, fmt.Errorf("%v: %w", f, err)
	}
	it.totals, err = x.totalsOf(f)
	return it, err
}

// gather returns the next batch, which for files is everything.
func gather(ctx context.Context, arrivals <-chan arrival, endless bool) (batch []arrival, open bool) {
	pause := time.NewTimer(pipePause)
	pause.Stop()
	for began := time.Now(); ; {
		select {
		case a, open := <-arrivals:
			if !open {
				return batch, false
			}
			if len(batch) == 0 {
				began = time.Now()
			}
			if batch = withArrival(batch, a); !endless {
				continue
			}
			if pause.Reset(pipePause); len(batch) >= batchSize || time.Since(began) > commitEvery/2 {
				return batch, true
			}
		case <-pause.C:
			return batch, true
		case <-ctx.Done():
			for range len(arrivals) {
				batch = append(batch, <-arrivals)
			}
			return batch, false
		}
	}
}

// storeBatch refuses a file whole. What a pipe gave before a bad line cannot be read again, so that is kept.
func (l *eventLog) storeBatch(batch []arrival, endless bool) error {
	var stop *arrival
	good := batch[:0]
	for _, a := range batch {
		if a.err == nil {
			good = append(good, a)
		} else if endless && !l.SkipBad {
			stop = &a
			break
		} else if err := l.refuse(a.origin, a.err); err != nil {
			return err
		}
	}
	slices.SortStableFunc(good, func(a, b arrival) int { return cmp.Compare(a.time, b.time) })
	reached := map[*ledger.Class]stream.Time{}
	reach := func(class *ledger.Class, t stream.Time) {
		if earlier, ok := reached[class]; !ok || t > earlier {
			reached[class] = t
		}
	}
	for i := range good {
		a := &good[i]
		if a.foreign {
			class, err := l.meetForeign(a)
			if err != nil {
				return err
			}
			reach(class, a.until)
			continue
		}
		class, err := l.storeEvent(&a.item)
		if err == nil {
			l.stored++
			reach(class, a.time)
			continue
		}
		if !endless && !l.SkipBad {
			l.stored = 0 // none of it is committed
		}
		if err := l.refuse(a.origin, fmt.Errorf("%v: %w", a.place, err)); err != nil {
			return err
		}
	}
	for class, t := range reached {
		if err := l.advance(class, t); err != nil {
			return err
		}
	}
	if err := l.commit(); err != nil || stop == nil {
		return err
	}
	return l.refuse(stop.origin, stop.err)
}

// open returns a class in the current transaction, and notes its floor before anything is written to it.
func (l *eventLog) open(name string) (*ledger.Class, error) {
	if err := l.begin(); err != nil {
		return nil, err
	}
	class, err := l.claim(name)
	if err != nil || l.floors[name] != nil {
		return class, err
	}
	f := &floor{clock: stream.MinTime}
	if class.Meta.Started {
		f.clock = class.Meta.Clock
	}
	if class.Meta.Events.Last == f.clock {
		f.stored = class.Meta.Events.AtLast
	}
	l.floors[name] = f
	return class, nil
}

// advance ends a batch for a class. Other shares' events may take it past its own last one.
func (l *eventLog) advance(class *ledger.Class, t stream.Time) error {
	if t > class.Meta.Clock {
		if err := l.expire(class, t, never); err != nil {
			return err
		}
	}
	return class.Tick(max(t, class.Meta.Clock))
}

func never(string) bool { return false }

func (l *eventLog) storeEvent(it *item) (*ledger.Class, error) {
	class, err := l.open(it.class)
	if err != nil {
		return nil, err
	}
	if err := l.date(class, it); err != nil {
		return nil, err
	}
	rules, err := l.rulesFor(class)
	if err == nil {
		err = cmp.Or(l.expire(class, it.time, never), class.SetRules(it.time, rules, never))
	}
	if err != nil {
		return nil, fatal{err}
	}
	l.warnOfTwin(class, it.key, nil)
	var old, before []byte
	if l.Patch || len(it.totals) > 0 {
		if old, err = class.Value(it.key); err != nil {
			return nil, err
		}
	}
	if l.Patch {
		it.value = value.Merge(old, it.value)
	}
	if before, it.value, err = l.withTotals(class, it, old); err != nil {
		return nil, err
	}
	if it.attrs, err = ledger.Split(rules, cmp.Or(it.key, class.Name+":new"), it.value); err != nil {
		return nil, err
	}
	// A total is born at zero, so that its first event is a change like any other.
	if len(it.totals) > 0 && (old == nil || l.lacksTotal(old)) {
		if err := class.Put(it.time, it.key, before); err != nil {
			return nil, fatal{err}
		}
		delete(class.Notes.Totals, it.key)
	}
	if class.Meta.Events.Last != it.time {
		class.Meta.Events = ledger.Events{Last: it.time}
	}
	class.Meta.Events.AtLast++
	class.Meta.Ingested += int64(len(it.place.value)) + 1
	return class, fatally(l.put(class, it, it.time))
}

// date refuses an event from before this run, which would count twice. One
// that a pipe merely delivers late takes the class's clock.
func (l *eventLog) date(class *ledger.Class, it *item) error {
	f := l.floors[class.Name]
	behind := class.CheckTime(it.time)
	switch {
	case it.time < f.clock:
		f.replaying = true
		return behind
	case it.time == f.clock && f.stored > 0 && f.replaying:
		f.stored--
		return errors.New("an earlier run has stored it")
	case it.time == f.clock && f.stored > 0 && len(it.totals) > 0:
		f.stored = 0
		l.warn.Printf("class %s already has events at %v, and those given for that time are added to them; if they are the same ones, they now count twice", class.Name, it.time)
	}
	if behind == nil {
		return nil
	}
	if l.late++; l.late == 1 {
		l.warn.Printf("%v is dated %v, but came after %v, and takes that time; events in a file are sorted first", it.place, it.time, class.Meta.Clock)
	}
	it.time = class.Meta.Clock
	return nil
}
