package ingest

import (
	"context"

	"github.com/deltapipe/deltapipe/internal/ingest/events"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/ingest/suggest"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

// Feed returns the feed that the options name.
func (o *Options) Feed(book feed.Book) *feed.Feed { return feed.Open(book, o.forFeed()) }

// Extractor returns one that reads as Run will, for a look ahead. It gives no warnings, since Run will.
func (o *Options) Extractor(f *feed.Feed) (*extract.Extractor, error) {
	return extract.New(o.forExtract(f), fault.Quiet)
}

// Run stores what the sources hold, under options that have passed Check. Events from a pipe are taken until it closes or ctx is done.
func Run(ctx context.Context, o Options, book feed.Book, sources []source.Source) error {
	f := o.Feed(book)
	x, err := extract.New(o.forExtract(f), o.Warn)
	if err != nil {
		return err
	}
	inGit := sources[0].Commit != nil
	resume := source.Resume{Since: o.Since, Until: o.Until, Last: f.Before.Positions, Reached: f.Before.Clock, Force: o.Force}
	noun := "snapshot"
	switch {
	case len(o.IDs) == 0:
		if inGit {
			if from, to := resume.Window(sources); from < to {
				sources = sources[from:to]
			}
		}
		return suggest.IDs(x, sources, len(sources) == 1 && !inGit && o.Time == nil && o.TimeFrom == "" && o.MaxDrop == nil && !o.isPartial())
	case o.isLog():
		noun, err = "event", events.Store(ctx, f, x, sources, events.Options{Patch: o.Patch, Add: o.Add, Count: o.Count, Force: o.Force})
	case inGit:
		if sources, err = resume.Remaining(sources, o.Warn); err == nil {
			err = storeSnapshots(o, f, x, sources)
		}
	case len(sources) > 1 && o.TimeFrom == "" && !o.isPartial():
		return fault.Usage("each of the %d files is a full snapshot, so the last would replace the others; date them with --time-from, or make them one snapshot with cat", len(sources))
	default:
		err = storeSnapshots(o, f, x, x.InTimeOrder(sources))
	}
	if err == nil && ctx.Err() == nil { // otherwise a pipe is still being read
		x.Report(f.Stored > 0)
	}
	return f.Finish(noun, err)
}
