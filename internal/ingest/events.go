package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/ignore"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/stream"
)

// eventLog is what a run knows about its events so far.
type eventLog struct {
	*Job
	// ignoring holds what each class of the batch ignores beyond the run's own paths.
	ignoring map[*ledger.Class]*ignore.Set
	floors   map[string]*floor
	endless  bool // the input is a pipe
	// reached holds the time of each class's last event in the batch.
	reached map[*ledger.Class]stream.Time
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
	log := &eventLog{Job: j, floors: map[string]*floor{}, ignoring: map[*ledger.Class]*ignore.Set{}, reached: map[*ledger.Class]stream.Time{}}
	log.endless = slices.ContainsFunc(origins, func(o Origin) bool { return o.pipe && o.modified == nil })
	store := log.storeFiles
	if log.endless {
		store = log.storePipe
	}
	if err := store(ctx, origins); err != nil {
		return err
	}
	if ctx.Err() == nil { // otherwise the reader is still at work
		j.report("event")
	}
	return nil
}

// storeArrival takes the next arrival of a batch, in the order of their times.
func (l *eventLog) storeArrival(a *arrival) error {
	if a.foreign {
		class, err := l.meetForeign(a)
		if err == nil {
			l.reach(class, a.until)
		}
		return err
	}
	class, err := l.storeEvent(&a.item)
	if err == nil {
		l.stored++
		l.reach(class, a.time)
		return nil
	}
	if !l.endless && !l.SkipBad {
		l.stored = 0 // none of it is committed
	}
	return l.refuse(a.origin, fmt.Errorf("%v: %w", a.place, err))
}

func (l *eventLog) reach(class *ledger.Class, t stream.Time) {
	if earlier, ok := l.reached[class]; !ok || t > earlier {
		l.reached[class] = t
	}
}

// endBatch commits the arrivals since the last one.
func (l *eventLog) endBatch() error {
	for class, t := range l.reached {
		if err := l.advance(class, t); err != nil {
			return err
		}
	}
	clear(l.reached)
	clear(l.ignoring)
	l.notices.tell(l.warn)
	return l.commit()
}

// open returns a class in the current transaction, and notes its floor before anything is written to it.
func (l *eventLog) open(name string) (*ledger.Class, error) {
	if err := l.begin(); err != nil {
		return nil, err
	}
	class, err := l.claim(name)
	if err == nil && l.ignoring[class] == nil {
		l.ignoring[class], err = l.adopt(class)
		if l.ClassFrom != "" && !slices.Contains(l.feed().Classes, name) {
			l.feed().Classes = append(l.feed().Classes, name)
		}
	}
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
	if it.gone {
		countEvent(class, it)
		if delete(class.Notes.Totals, it.key); !class.Has(it.key) {
			return class, nil
		}
		return class, fatally(class.Delete(it.time, it.key))
	}
	l.warnOfTwin(class, it.key, never)
	it.value = l.ignoring[class].Remove(it.value)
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
	countEvent(class, it)
	return class, fatally(l.put(class, it, it.time))
}

func countEvent(class *ledger.Class, it *item) {
	if class.Meta.Events.Last != it.time {
		class.Meta.Events = ledger.Events{Last: it.time}
	}
	class.Meta.Events.AtLast++
	class.Meta.Ingested += int64(len(it.place.value)) + 1
}

// date refuses an event from before this run, which would count twice. One
// that a pipe merely delivers late takes the class's clock.
func (l *eventLog) date(class *ledger.Class, it *item) error {
	f := l.floors[class.Name]
	// The clocks may have gone back between two runs. With --skip-bad, older events are rather those of a log that is read again.
	if it.time < it.reading.Second && class.Meta.Started && !l.SkipBad {
		it.time = it.reading.After(class.Meta.Clock)
	}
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
	l.warn.Printf("%v is dated %v, but came after %v, and takes that time; events in a file are sorted first", it.place, it.time, class.Meta.Clock)
	it.time = class.Meta.Clock
	return nil
}
