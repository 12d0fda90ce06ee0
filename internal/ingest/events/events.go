// Package events stores logs in which each record has its own time.
//
// A batch is all the files of a run, or what a pipe gave before it paused. It is sorted by time, and then gone over up to
// three times: to find what an earlier run has stored (repeats.go), to put late events in the past (late.go), and to add the rest.
package events

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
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
	// onArrival is set if the events have no times of their own, and leavesTrace if the history shows all that each one set.
	onArrival, leavesTrace bool

	parts  []part
	partOf map[partName]int
	before map[string]*memory // of each class, when the run first met it
}

// Store takes the events of some sources. A pipe is read until it closes or ctx is done.
func Store(ctx context.Context, to *feed.Feed, x *extract.Extractor, sources []source.Source, options Options) error {
	l := &log{Feed: to, Options: options, sources: sources, partOf: map[partName]int{}, before: map[string]*memory{}}
	for _, text := range slices.Concat(options.Add, options.Count) {
		selector, err := record.ParseSelector(extract.Literal(text))
		if err != nil {
			return err
		}
		l.totals = append(l.totals, selector)
	}
	l.endless = slices.ContainsFunc(sources, source.Source.MayBeCut)
	l.onArrival, l.leavesTrace = x.DatesOnArrival(), !l.Patch && (len(l.Count) > 0 || x.StoresEventTimes())
	store := l.storeFiles
	if l.endless {
		store = l.storePipe
	}
	err := store(ctx, x.ReadEvents(sources, extract.LogOptions{Endless: l.endless, Whole: to.SkipBad, MayBeEmpty: l.endless || to.Before.Started}))
	for _, p := range l.parts {
		if p.presumed > 0 && err == nil {
			l.Warn.Printf("%s is partly a log that was stored before, so its %s up to %v are taken to be stored too, though they are too old to check",
				l.sources[p.source].Name, fault.Count(p.presumed, "event"), l.before[p.class].Since)
		}
	}
	return err
}

var errInterrupted = errors.New("interrupted; nothing was stored")

// storeFiles stores all the events, or none.
func (l *log) storeFiles(ctx context.Context, results iter.Seq2[int, extract.Result]) error {
	events := &sorted{}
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
	switch {
	case result.Err != nil:
		return l.Refuse(l.sources[from].Name, result.Err)
	case !l.Shard.Has(result.Key):
		return events.addOthers(&result.Event)
	}
	e := event{Event: result.Event, size: len(result.Input)}
	l.number(&e, from)
	return events.add(&e)
}
