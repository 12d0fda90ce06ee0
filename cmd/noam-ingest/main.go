// Command noam-ingest stores what changed between snapshots of some records.
package main

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/cli/progress"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "noam-ingest",
		Usage:     "record a snapshot, storing only what changed",
		ArgsUsage: "[FILE | DIR]…",
		Description: `Each file, or stdin, is a full snapshot of one class, as JSON, JSON Lines, CSV or TSV:
new records are created, changed ones updated and absent ones deleted. A snapshot
that is empty, cut short or otherwise bad is refused whole. Run it without --id to
see the flags that fit your data. JSON Lines or CSV that stop between two lines look
whole, so download those to a file first, or use --max-drop.

Examples:
   curl -fsS "$FEED" | noam-ingest --class station --records data.stations --id station_id
   kubectl get pods -A -o json >pods.json && noam-ingest --class pod --records items --id metadata.uid pods.json
   noam-ingest --class price --id sku --time-from @name exports/
   noam-ingest --class incident --id id --repo scraper --git incidents.json
   tail -F access.jsonl | noam-ingest --class page --id path --events time --add bytes`,
		Flags:  slices.Concat(recordFlags(), timeFlags(), partialFlags(), sourceFlags(), outputFlags()),
		Action: run,
	})
}

func run(c *cli.Context) error {
	options, err := readOptions(c)
	if err != nil {
		return err
	}
	bar := progress.New(c.App.ErrWriter)
	defer bar.Clear()
	var period time.Duration
	if options.Events != "" { // a pipe may never end
		period = time.Minute
	}
	repeats := ingest.NewRepeats(func(warning fault.Warning) {
		bar.Clear()
		command.Warner(c)(warning)
	}, period)
	defer repeats.Flush()
	warn := fault.Warn(repeats.Warn)
	if c.Bool("stdout") {
		out := stream.NewWriter(c.App.Writer)
		book := ledger.NewPrinted(stream.NewBegin(0, clock.ZoneName(options.Zone), false), out)
		var finished atomic.Bool
		command.DieWithReader(func() bool { return !finished.Load() })
		err := ingestInto(c, options, book, warn, bar.Set)
		if finished.Store(true); err != nil {
			return errors.Join(err, out.Flush())
		}
		return book.End(clock.Now())
	}
	wait, err := command.Wait(c)
	if err != nil {
		return err
	}
	options.Recall(command.DB(c))
	return ingestInto(c, options, db.NewWriter(command.DB(c), db.Options{Create: true, Wait: wait, Warn: warn.Printf}), warn, bar.Set)
}

func ingestInto(c *cli.Context, options ingest.Options, book ledger.Book, warn fault.Warn, showProgress func(done, total int)) error {
	job, err := ingest.NewJob(options, book, warn)
	if err != nil {
		return err
	}
	job.Progress = showProgress
	ctx := c.Context
	if options.Events != "" { // so that what has arrived is still committed
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
	}
	if c.IsSet("git") {
		repository, err := ingest.OpenRepository(c.String("repo"), c.String("git"), warn)
		if err != nil {
			return err
		}
		defer repository.Close()
		return job.Run(ctx, repository.Origins())
	}
	args := c.Args().Slice()
	if len(args) == 0 {
		if command.IsTerminal(c.App.Reader) {
			return fault.Usage("name a file, or pipe a snapshot in; --help has examples")
		}
		args = []string{"-"}
	}
	origins, err := ingest.Files(args, c.App.Reader)
	if err != nil {
		return err
	}
	return job.Run(ctx, origins)
}
