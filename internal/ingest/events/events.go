// Package events stores logs in which each record has its own time.
//
// A batch is all the files of a run, or what a pipe gave before it paused. It is sorted by time, and then gone over up to
// four times: to find what an earlier log had (repeats.go), to put late events in the past (late.go), and to add the rest.
package events

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/record"
)

// Options are the flags that only a log has. Paths are as the user typed them.
type Options struct {
	Patch      bool
	Add, Count []string
	// Force stores the events that may have been stored before.
	Force bool
}

// A log is what a run knows about its events so far.
type log struct {
	*feed.Feed
	Options
	sources []source.Source
	totals  []*record.Selector
	endless bool // the input is a pipe
	// repeatsMatter is set if an event that is stored twice changes more than once.
	repeatsMatter bool
	// onArrival is set if the events have no times of their own, and leavesTrace if the history shows all that each one set.
	onArrival, leavesTrace bool

	parts  []part
	partOf map[partName]int
	before map[string]*memory // of each class, when the run first met it
}

// Store takes the events of some sources. Only the last can be endless: if it is a pipe, it is read until it closes or ctx is done.
func Store(ctx context.Context, to *feed.Feed, x *extract.Extractor, sources []source.Source, options Options) error {
	last := len(sources) - 1
	endless := sources[last].MayBeCut()
	if endless && last > 0 {
		if err := store(ctx, to, x, sources[:last], options, extract.LogOptions{MayBeEmpty: true}); err != nil {
			return err
		}
		sources = sources[last:]
	}
	return store(ctx, to, x, sources, options, extract.LogOptions{Endless: endless, MayBeEmpty: endless || to.Before.Started})
}

func store(ctx context.Context, to *feed.Feed, x *extract.Extractor, sources []source.Source, options Options, reading extract.LogOptions) error {
	l := &log{Feed: to, Options: options, sources: sources, partOf: map[partName]int{}, before: map[string]*memory{}}
	for _, text := range slices.Concat(options.Add, options.Count) {
		selector, err := record.ParseSelector(extract.Literal(text))
		if err != nil {
			return err
		}
		l.totals = append(l.totals, selector)
	}
	l.endless, reading.Whole = reading.Endless, to.SkipBad
	l.onArrival, l.leavesTrace = x.DatesOnArrival(), !l.Patch && (len(l.Count) > 0 || x.StoresEventTimes())
	l.repeatsMatter = len(l.totals) > 0 || extract.MakesIDs(x.IDs)
	if l.endless {
		return l.storePipe(ctx, x.ReadEvents(sources, reading))
	}
	return l.storeFiles(ctx, x.ReadEvents(sources, reading))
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
