// Package ingestcmd is the command line that every recording command shares: noam-ingest's flags, its warnings and its database.
package ingestcmd

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/cli/dryrun"
	"github.com/deltapipe/deltapipe/internal/cli/progress"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// Run reads the flags, and calls record with them and with where the records are to go.
func Run(c *cli.Context, record func(ingest.Options, feed.Book) error) error {
	switch {
	case command.IsDryRun(c) && c.Bool("stdout"):
		return fault.Usage("--dry-run compares with the database, and --stdout reads none; use one of them")
	case command.IsDryRun(c) && c.IsSet("every"):
		return fault.Usage("--dry-run prints at the end, and --every has none; leave out --every")
	}
	return dryrun.Run(c, func(c *cli.Context) error { return run(c, record) })
}

func run(c *cli.Context, record func(ingest.Options, feed.Book) error) error {
	options, err := readOptions(c)
	if err != nil {
		return err
	}
	bar := progress.New(c.App.ErrWriter)
	defer bar.Clear()
	var period time.Duration
	if len(options.Events) > 0 { // a pipe may never end
		period = time.Minute
	}
	repeats := NewRepeats(func(warning fault.Warning) {
		bar.Clear()
		command.Warner(c)(warning)
	}, period)
	defer repeats.Flush()
	options.Warn = repeats.Warn
	options.Progress = func(done, total int) {
		repeats.mutex.Lock() // a warning clears the bar, from any goroutine
		defer repeats.mutex.Unlock()
		bar.Set(done, total)
	}
	if !c.Bool("stdout") {
		wait, err := command.Wait(c)
		if err != nil {
			return err
		}
		return record(options, feed.Database(command.DB(c), dryrun.Options(c, db.Options{Wait: wait, Warn: options.Warn.Printf})))
	}
	out := stream.NewWriter(c.App.Writer)
	book := ledger.NewPrinted(stream.NewBegin(0, clock.ZoneName(options.Zone), false), out)
	var finished atomic.Bool
	command.DieWithReader(func() bool { return !finished.Load() })
	err = record(options, book)
	finished.Store(true)
	if err != nil {
		return errors.Join(err, out.Flush())
	}
	return book.End(clock.Now())
}
