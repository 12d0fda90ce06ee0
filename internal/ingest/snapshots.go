package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/ingest/extract"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// commitEvery bounds what a long run can lose, and how long it keeps other writers waiting.
const commitEvery = time.Second

// mostRemembered bounds the bad rows that the manifest has of a snapshot.
const mostRemembered = 1000

// A run stores snapshots, one after another.
type run struct {
	Options
	feed   *feed.Feed
	reader source.ReadAhead[reading]
	scope  func(key string, v []byte) (bool, error)
	progress
}

// A reading is a snapshot, or why a source was none.
type reading struct {
	*extract.Snapshot
	err error
}

// progress is how far a run has come.
type progress struct {
	done   int      // sources
	behind []string // the snapshots that were skipped for their age
	// badRows is the error for the last snapshot that was stored without some of its rows.
	badRows  error
	previous struct {
		name string
		time *clock.Reading
	}
}

func storeSnapshots(o Options, f *feed.Feed, x *extract.Extractor, sources []source.Source) (err error) {
	if f.Book.MayRepeat() {
		var done func()
		sources, done = source.Rereadable(sources)
		defer done()
	}
	r := &run{Options: o, feed: f}
	if r.scope, err = x.Condition("--scope", o.Scope); err != nil {
		return err
	}
	r.reader = source.ReadAhead[reading]{Sources: sources, Read: func(from source.Source) (reading, int64) {
		s, err := x.Snapshot(from)
		if err != nil {
			return reading{err: err}, 0
		}
		return reading{s, r.precheck(s)}, s.Size
	}}
	defer r.reader.Stop()
	for r.done < len(sources) {
		if r.reader.Peek(r.done).err != nil { // it needs no lock, and makes no database
			err = r.next(nil)
		} else {
			err = r.commitSome()
		}
		if err != nil {
			return err
		}
	}
	if len(r.behind) > 0 {
		o.Warn.Printf("left out %s dated before the last poll, up to %s; unless an earlier run stored them, --late stores full snapshots, and other data needs a class of its own",
			fault.Count(len(r.behind), "snapshot"), r.behind[len(r.behind)-1])
	}
	return r.badRows
}

// precheck refuses what it can without the database, which is then not even created.
func (r *run) precheck(s *extract.Snapshot) (err error) {
	// A file of a backfill can be mended, and a first poll's flags may be wrong.
	isBackfill := len(r.reader.Sources) > 1
	if s.Bad.Refused > 0 && (isBackfill && s.Commit == nil && !r.SkipBad || !isBackfill && !r.feed.Before.Started) {
		return s.Bad.FirstRefusal
	}
	if s.Time != nil {
		err = ledger.CheckNotFuture(s.Time.First)
	}
	if err != nil || r.Rules == nil || r.Patch || r.makesIDs() {
		return err
	}
	const mostKeptSplit = 100_000 // the attributes of a short record take several times its size
	for key, row := range s.All() {
		if r.Rules.ByField(row.Class) && ledger.IsSmall(key, row.Value) {
			continue
		}
		attrs, err := ledger.Split(r.Rules, key, row.Value)
		if err != nil {
			return err
		}
		if s.Len() <= mostKeptSplit {
			row.Attrs = new(attrs)
		}
	}
	return nil
}

// A batch is the snapshots of one transaction.
type batch struct {
	*run
	tx *feed.Tx
	// With --late, last is the time of the snapshot before, and past is set if that was late.
	last *stream.Time
	past *rewrite.Past
}

// commitSome stores the next snapshots in one transaction. Those before a refused one are kept.
func (r *run) commitSome() (refusal error) {
	before, stored, sources := r.progress, r.feed.Stored, r.reader.Sources
	err := r.feed.Update(func(tx *feed.Tx) error {
		r.progress, refusal = before, nil
		r.done += source.Taken(sources[r.done:], tx.Stored.Positions) // by another writer
		b, began, first := &batch{run: r, tx: tx}, time.Now(), r.done
		for refusal == nil && r.done < len(sources) {
			if r.done > first && (sources[r.done].Pipe || b.past == nil && time.Since(began) > commitEvery) {
				break
			}
			refusal = r.next(b)
		}
		switch {
		case errors.Is(refusal, errOtherTransaction):
			refusal = nil
		case refusal != nil && (source.IsFatal(refusal) || r.feed.Stored == stored):
			return refusal
		}
		if b.past != nil {
			return b.past.Finish()
		}
		return nil
	})
	return cmp.Or(err, refusal)
}

// next stores the next source, or deals with the error that it gives. One that could not be read needs no batch.
func (r *run) next(b *batch) error {
	s := r.reader.Peek(r.done)
	if s.err == nil {
		s.err = b.take(s.Snapshot)
	}
	if errors.Is(s.err, errOtherTransaction) {
		return s.err
	}
	from := r.reader.Sources[r.done]
	r.reader.Drop()
	r.done++
	if r.Progress != nil {
		r.Progress(r.done, len(r.reader.Sources))
	}
	switch {
	case r.SkipBad && errors.Is(s.err, ledger.ErrBehind):
		r.behind = append(r.behind, from.Name)
		return nil
	case s.err != nil:
		return r.feed.Refuse(from.Name, s.err) // a commit that was skipped is tried again, unless a later one is stored
	case from.Stored != nil:
		from.Stored(b.tx.Stored)
	}
	r.feed.Stored++
	r.reportBadRows(s.Snapshot)
	return nil
}

func (r *run) reportBadRows(s *extract.Snapshot) {
	if s.Bad.Refused == 0 {
		return
	}
	err := fmt.Errorf("%s: %w\n(the snapshot is stored without %s, and nothing is deleted on that account)", s.Name, s.Bad.FirstRefusal, fault.Count(s.Bad.Refused, "bad row"))
	if !r.SkipBad {
		err, r.badRows = r.badRows, err // the last one ends the run
	}
	if err != nil {
		r.Warn.Printf("%v", err)
	}
}

func (b *batch) take(s *extract.Snapshot) error {
	classes, err := b.tx.Covered(s.Classes())
	if err == nil {
		err = cmp.Or(b.checkDistinct(s), b.checkEnding(s))
	}
	if err != nil {
		return err
	}
	if s.Bad.Refused > 0 && !slices.ContainsFunc(classes, func(c *feed.Class) bool { return c.Meta.Started }) {
		return s.Bad.FirstRefusal
	}
	if b.Late {
		err = b.storeAtAnyTime(s, classes)
	} else {
		err = b.store(s, classes)
	}
	if err == nil {
		b.tx.Stored.NoteTable(s.Header, s.Ending)
	}
	if !errors.Is(err, errOtherTransaction) {
		b.previous.name, b.previous.time = s.Name, s.Time
	}
	return err
}

// checkEnding catches a table that is cut inside its last cell, where the row still looks whole.
func (b *batch) checkEnding(s *extract.Snapshot) error {
	if s.Ending == ledger.MidLine && b.tx.Stored.Ending == ledger.Newline && !b.Force {
		return errors.New("the table stops in mid-line, and every earlier one ended with a newline, so it is cut short; fetch it again, or add --force")
	}
	return nil
}

// checkDistinct catches names or modification times that do not tell full
// snapshots apart, since the later file would hide the earlier.
func (r *run) checkDistinct(s *extract.Snapshot) error {
	switch before := r.previous; {
	case r.isPartial() || before.time == nil || s.Time == nil || before.time.First != s.Time.First:
	case r.TimeFrom == "@name":
		return fmt.Errorf("its name gives the same time as that of %s, %v; rename the files as in 2024-01-31T083000.json, or join them into one snapshot", before.name, s.Time.First)
	case r.TimeFrom == "@mtime":
		r.Warn.Printf("%s was modified at the same time as %s, and hides it", s.Name, before.name)
	}
	return nil
}

func (b *batch) store(s *extract.Snapshot, classes []*feed.Class) error {
	d, err := b.date(s, classes)
	if err == nil {
		err = b.write(s, classes, d.stored)
	}
	if err != nil {
		return err
	}
	for _, class := range classes {
		b.tx.Fed(class.Name)
		latest := ledger.Latest{Time: class.Meta.LatestOf(b.ScopeText()).Time, BadRows: s.Bad.Unknown[:min(len(s.Bad.Unknown), mostRemembered)]}
		if d.own != nil {
			latest.Time = *d.own
		}
		if !s.Unchanged && (d.own != nil || !b.isPartial()) {
			class.Meta.SetLatest(b.ScopeText(), latest)
		}
	}
	return nil
}
