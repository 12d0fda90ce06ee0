package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/stream"
)

// A Job is one run of noam-ingest.
type Job struct {
	*extractor
	book ledger.Book
	// Progress, if set, is told how many of the origins are done.
	Progress func(done, total int)

	began    time.Time // of the open transaction; zero if there is none
	expiries map[string]*expiry
	late     lateness

	tally
	// settled is the tally before the snapshot that is being stored, and committed is that as of the last commit.
	settled, committed tally
}

// A tally is how far a run has come.
type tally struct {
	done     int // origins
	skipped  int
	behind   []string // the snapshots that were skipped for their age
	stored   int
	previous struct {
		name string
		time *stream.Time
	}
}

// A fatal error is not the input's fault, so skipping that input is no cure.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

func fatally(err error) error {
	if err == nil {
		return nil
	}
	return fatal{err}
}

// commitEvery bounds what a long run can lose, and how long it keeps other writers waiting.
const commitEvery = time.Second

// NewJob checks the options. Its error is a usage error. A pipe of events calls warn from two goroutines.
func NewJob(options Options, book ledger.Book, warn fault.Warn) (*Job, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	x, err := newExtractor(&options)
	if err != nil {
		return nil, err
	}
	x.warn = warn
	return &Job{extractor: x, book: book, expiries: map[string]*expiry{}}, nil
}

func (j *Job) begin() error {
	if !j.began.IsZero() {
		return nil
	}
	if err := j.book.Begin(); err != nil {
		return fatal{err}
	}
	j.began = time.Now()
	return nil
}

func (j *Job) commit() error {
	if j.began.IsZero() {
		return nil
	}
	j.began = time.Time{}
	j.notices.tell(j.warn)
	if err := j.commitBook(); err != nil {
		return fatal{err}
	}
	j.committed = j.settled
	return nil
}

// Run stores the origins. Events from a pipe are taken until it closes or ctx is done.
func (j *Job) Run(ctx context.Context, origins []Origin) error {
	defer j.book.Abort()
	defer j.notices.tell(j.warn)
	var err error
	switch {
	case len(j.IDs) == 0:
		err = j.suggestIDs(origins)
	case j.Events != "":
		err = j.runEvents(ctx, origins)
	default:
		err = j.runSnapshots(origins)
	}
	if err != nil {
		return err
	}
	return j.checkStarted()
}

func (j *Job) runSnapshots(origins []Origin) error {
	if racer(j.book) != nil {
		var done func()
		origins, done = rereadable(origins)
		defer done()
	}
	if len(origins) > 1 && origins[0].commit == nil && j.TimeFrom == "" && !j.isPartial() {
		j.warn.Printf("each of the %d files is a full snapshot, and none is dated; use --time-from for a backfill, or cat to make them one snapshot", len(origins))
	}
	origins = j.inTimeOrder(origins)
	if err := j.retry(func() error { return j.storeRemaining(origins) }); err != nil {
		return err
	}
	j.report("snapshot")
	return nil
}

// storeRemaining stores the origins that are not done yet.
func (j *Job) storeRemaining(origins []Origin) error {
	if len(origins) > 0 && origins[0].commit != nil {
		j.done = 0 // the database tells which commits it has, and another writer may have added some
	}
	origins, err := j.afterLastCommit(origins)
	if err != nil {
		return err
	}
	reader := j.readAhead(origins[j.done:])
	defer reader.stop()
	for _, o := range origins[j.done:] {
		if o.pipe || time.Since(j.began) > commitEvery && j.late.past == nil {
			if err := j.commit(); err != nil {
				return err
			}
		}
		s, err := reader.next(o)
		if err := j.take(o, s, err); err != nil {
			return err
		}
		j.done++
		if j.settled = j.tally; j.Progress != nil {
			j.Progress(j.done, len(origins))
		}
	}
	return j.commit()
}

// take stores a snapshot, or deals with the error that reading it gave.
func (j *Job) take(o Origin, s *snapshot, err error) error {
	if err == nil {
		err = j.checkDistinct(s)
	}
	if err == nil {
		err = j.storeAtAnyTime(s)
	}
	if j.SkipBad && errors.Is(err, ledger.ErrBehind) {
		j.behind = append(j.behind, o.Name)
		return nil
	}
	if err != nil {
		return j.refuse(o.Name, err) // a commit that was skipped is tried again, unless a later one is stored
	}
	if j.stored++; o.commit == nil {
		return nil
	}
	feed := j.feed()
	if feed.Commits == nil {
		feed.Commits = map[string]string{}
	}
	feed.Commits[o.commit.file] = o.commit.hash
	return nil
}

// refuse skips bad input if that is allowed. Otherwise it keeps what came before, and ends the run.
func (j *Job) refuse(name string, err error) error {
	if _, isFatal := errors.AsType[fatal](err); isFatal {
		return err
	}
	if j.SkipBad && fault.Status(err) != fault.StatusUsage {
		j.skipped++
		j.warn(fault.Warning{Code: fault.Notice, Kind: skipKind(err), Text: fmt.Sprintf("skipped %s: %v", name, err)})
		return nil
	}
	if j.stored == 0 {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := j.commit(); err != nil {
		return err
	}
	return fmt.Errorf("%s: %w\n(what came before it is stored; --skip-bad goes on past bad input)", name, err)
}

// skipKind sorts the reasons for a skip, so that a flood of one sort does not hide the first of another.
func skipKind(err error) string {
	if errors.Is(err, ledger.ErrBehind) {
		return "skipped for its age"
	}
	if _, ok := errors.AsType[*input.LineError](err); ok {
		return "skipped for its syntax"
	}
	return "skipped"
}

// checkStarted fails a run that skipped everything, if its feed has never had anything stored.
// The flags are then likely to be wrong, whereas a feed that has worked may have a bad day.
func (j *Job) checkStarted() error {
	if j.stored > 0 || j.skipped == 0 {
		return nil
	}
	failure := fmt.Errorf("all of the input was skipped, and nothing has ever been stored for %s; check the flags against the warnings above", j.Class)
	if writer, ok := j.book.(*db.Writer); ok && writer.IsNew() { // to begin would make it
		return failure
	}
	if err := j.begin(); err != nil {
		return err
	}
	classes, err := j.coveredClasses(&snapshot{})
	if err != nil || slices.ContainsFunc(classes, func(class *ledger.Class) bool { return class.Meta.Started }) {
		return err
	}
	return failure
}

func (j *Job) report(noun string) {
	if len(j.behind) > 0 {
		j.warn.Printf("left out %s dated before the last poll, up to %s; unless an earlier run stored them, --late stores full snapshots, and other data needs a class of its own",
			fault.Count(len(j.behind), noun), j.behind[len(j.behind)-1])
	}
	if j.stored == 0 && j.skipped > 0 {
		j.warn.Printf("stored nothing, and skipped %s", fault.Count(j.skipped, noun))
	} else if j.skipped > 1 {
		j.warn.Printf("skipped %d of %s", j.skipped, fault.Count(j.skipped+j.stored, noun))
	}
	j.where.report(j.warn, true)
	j.deleteWhen.report(j.warn, false)
	// A feed may lack a list for a while, and cron mails each warning, so only a likely typo gets one.
	typos := slices.DeleteFunc(slices.Clone(j.unordered), func(s *record.Selector) bool { return j.known.Suggest(s) == "" })
	if j.stored > 0 {
		j.known.Report(j.warn, slices.Concat(typos, j.added)...)
	}
}

func (j *Job) feed() *ledger.Feed { return j.book.Feed(j.feedName()) }

func (o *Options) feedName() string {
	if o.ClassFrom == "" {
		return o.Class
	}
	return o.Class + ":" + o.ClassFrom
}
