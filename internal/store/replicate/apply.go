// Package replicate keeps a store in step with a stream, beside other programs that use the store:
//
//	err := replicate.Apply(ctx, client, replicate.Options{State: state}, func(sink stream.Sink) error {
//		return stream.Copy(sink, reader)
//	})
//
// Apply reads the stream up to its end, or the first tick of a live one, and
// makes a plan, which it may refuse. Every write then goes the same way: read the
// record, decide whether it is ours to change, and write it unless it has changed
// since. The rules are in decide.go, and the drivers know none of them.
package replicate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/deltapipe/deltapipe/internal/model/classglob"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/header"
	"github.com/deltapipe/deltapipe/internal/store"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/stream"
)

// Options say what a run may touch.
type Options struct {
	// Classes, if there are any, are the only ones that are written or deleted.
	Classes classglob.List
	// State, if set, remembers what was written. Records that are unchanged are
	// then skipped, and those that the stream no longer has are deleted.
	State *State
	// Mirror deletes the stored records that the stream lacks, and Upsert leaves them.
	Mirror, Upsert bool
	// Overwrite lets the stream win over other programs. Mirror implies it.
	Overwrite bool
	// MaxDrop, if set, is the percentage of a class that may be deleted.
	MaxDrop *float64
}

// Covers reports whether a run may touch the records of a class.
func (o Options) Covers(class string) bool { return o.Classes.Has(class) }

// isPlain reports whether no choice was made about the records that the stream lacks.
func (o Options) isPlain() bool { return o.State == nil && !o.Mirror && !o.Upsert }

const choices = "add --state DIR to delete only what apply wrote, --mirror to delete all that the stream lacks, or --upsert to leave it"

// A Feed writes a stream to a sink.
type Feed func(stream.Sink) error

// A run is one call of Apply, DryRun or Verify.
type run struct {
	*client.Client
	Options
	*table

	version    int64             // of the last batch
	epoch      string            // the store's, when the last plan was made
	epochs     map[string]string // by class, the store's when the class last agreed with the entries
	rolledBack map[string]bool   // the classes that the server may have taken back in time since
	samples    map[string]*entry // by class, a record of the stream that has a short row
	sentinel   *entry            // a record that the store had at the last check
	latest     *entry            // the last that was written
	refused    []*entry          // by a unique index, so far
	taken      error             // and why

	conflicts map[string]bool // the keys left to other programs, and whether the user has been told
}

func newRun(c *client.Client, o Options) *run {
	o.Overwrite = o.Overwrite || o.Mirror
	return &run{Client: c, Options: o, table: newTable(), epochs: map[string]string{}, conflicts: map[string]bool{}}
}

// Apply writes the stream that feed delivers. If the store fails, it returns
// without waiting for feed, which may be blocked on its input.
func Apply(ctx context.Context, c *client.Client, o Options, feed Feed) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := newRun(c, o)
	rest, err := r.readAhead(ctx, feed)
	var p *plan
	if err == nil {
		p, err = r.firstPlan(ctx)
	}
	if err == nil {
		err = p.refusal
	}
	if err != nil {
		return fmt.Errorf("%w\nnothing was written to the store", err)
	}
	if err := r.prepareCopies(ctx); err != nil {
		return err
	}
	if err = r.carryOut(ctx, p); err == nil {
		err = r.retryRefused(ctx)
	}
	if err == nil {
		err = r.follow(ctx, rest)
	}
	if err != nil {
		return fmt.Errorf("%w\nit is safe to apply the stream again", err)
	}
	return r.conflict()
}

// conflict is the error of a run that has left records to other programs.
func (r *run) conflict() error {
	if len(r.conflicts) == 0 {
		return nil
	}
	return fmt.Errorf("another program has changed %s that the stream changes too, first %.200s\n"+
		"only the rest is written; verify shows the differences, and with --overwrite the stream wins",
		fault.Count(len(r.conflicts), "record"), slices.Min(slices.Collect(maps.Keys(r.conflicts))))
}

// start takes in the stream's first line.
func (r *run) start(begin *stream.Event) error {
	switch {
	case begin.Live() && r.isPlain():
		return fault.Usage("a live stream does not tell what is deleted while the pipeline is down; %s", choices)
	case begin.Field(header.Undated) != nil && !r.Overwrite:
		return fault.Usage("noam-entity wrap started from a checkpoint, so its entities lack the dates and the invalidated relations that the store may have; " +
			"give wrap --state DIR, or the whole history, or add --overwrite")
	}
	return r.readBegin(begin, r.Options)
}

// prepareCopies hands the store what a dump said of the classes, such as their indexes.
func (r *run) prepareCopies(ctx context.Context) error {
	preparer, prepares := r.Store.(store.Preparer)
	for class, description := range header.ByClass(r.begin, header.Described) {
		if prepares && r.classes[class] {
			if err := r.Retry(ctx, func() error { return preparer.Prepare(ctx, r.Names.Of(class), description) }); err != nil {
				return fmt.Errorf("cannot give the class %s the indexes and options that it had in the dump: %w", class, err)
			}
		}
	}
	return nil
}
