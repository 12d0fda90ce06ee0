// Command noam-ingest stores what changed between snapshots of some records.
package main

import (
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/cli/ingestcmd"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/source"
	"github.com/deltapipe/deltapipe/internal/model/fault"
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
whole, so from a pipe they may not delete over half of the class.

Examples:
   curl -fsS "$FEED" | noam-ingest --class station --records data.stations --id station_id
   kubectl get pods -A -o json >pods.json && noam-ingest --class pod --records items --id metadata.uid pods.json
   noam-ingest --class price --id sku --time-from @name exports/
   noam-ingest --class incident --id id --repo scraper --git incidents.json
   tail -F access.jsonl | noam-ingest --class page --id path --events time --add bytes`,
		Flags: ingestcmd.Flags(ingestcmd.Group("Backfills",
			&cli.StringFlag{Name: "git", Usage: "record every version in git of a `FILE`, or of a folder of records, or those since the last run", TakesFile: true},
			&cli.StringFlag{Name: "repo", DefaultText: ".", Usage: "the git repository's `DIR`", TakesFile: true},
			&cli.StringFlag{Name: "since", Usage: "with --git, leave out the commits before `TIME`"},
			&cli.StringFlag{Name: "until", Usage: "with --git, leave out the commits from `TIME` on"},
			&cli.BoolFlag{Name: "late", Usage: "also store snapshots that are older than the class's last poll"},
		)...),
		Action: run,
	})
}

func run(c *cli.Context) error {
	switch {
	case c.IsSet("git") && (c.NArg() > 0 || c.IsSet("time") || strings.HasPrefix(c.String("time-from"), "@")):
		return fault.Usage("--git takes its snapshots and their times from the commits; leave out the files, --time, @name and @mtime")
	case c.IsSet("git") && c.IsSet("events"):
		return fault.Usage("--git takes each version of a file as a snapshot; for a log of events, give the file itself")
	case c.IsSet("git") && c.Bool("late"):
		return fault.Usage("--late stores files in a database's past; leave out --git")
	case c.IsSet("repo") && !c.IsSet("git"):
		return fault.Usage("--repo needs --git FILE")
	case (c.IsSet("since") || c.IsSet("until")) && !c.IsSet("git"):
		return fault.Usage("--since and --until choose among commits, and need --git FILE")
	}
	return ingestcmd.Run(c, func(options ingest.Options, book feed.Book) error {
		if c.IsSet("git") {
			repository, err := source.OpenRepository(c.String("repo"), c.String("git"), options.Warn)
			if err != nil {
				return err
			}
			defer repository.Close()
			return ingest.Run(c.Context, options, book, repository.Sources())
		}
		args := c.Args().Slice()
		if len(args) == 0 {
			if command.IsTerminal(c.App.Reader) {
				return fault.Usage("name a file, or pipe a snapshot in; --help has examples")
			}
			args = []string{"-"}
		}
		sources, err := source.Files(args, c.App.Reader)
		if err != nil {
			return err
		}
		ctx := c.Context
		if c.IsSet("events") { // so that what has arrived is still committed
			var stop func()
			ctx, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
			defer stop()
		}
		return ingest.Run(ctx, options, book, sources)
	})
}
