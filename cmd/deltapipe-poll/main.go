// Command deltapipe-poll does the work of "deltapipe poll", which runs it with its own arguments.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/cli/ingestcmd"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/feed"
	"github.com/deltapipe/deltapipe/internal/ingest/poll"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

func main() {
	command.Main(&cli.App{Name: "deltapipe", Usage: "the part of deltapipe that polls", Commands: []*cli.Command{ingestcmd.PollCommand(run)}})
}

func run(c *cli.Context) error {
	switch {
	case c.NArg() != 1: // a stray word is not shown, since it may be the rest of a header
		return fault.Usage("give one URL, and put it and each --header in quotes; --help has examples")
	case c.IsSet("every") && c.IsSet("time"):
		return fault.Usage("--time would give every poll the same time; leave it out, or --every")
	}
	options := poll.Options{
		URL: c.Args().First(), Headers: c.StringSlice("header"), Data: c.String("data"), Agent: "deltapipe/" + command.Version,
		Next: c.String("next"), Param: c.String("param"), Page: c.String("page"), Offset: c.String("offset"),
		Flags: recordingFlags(c), KeepsNotes: !c.Bool("stdout"),
	}
	var err error
	if options.Timeout, err = duration(c, "timeout"); err != nil {
		return err
	}
	return ingestcmd.Run(c, func(recording ingest.Options, book feed.Book) error {
		poller, err := poll.New(options, recording, book)
		if err != nil {
			return err
		}
		if !c.IsSet("every") || len(recording.IDs) == 0 {
			return poller.Once(c.Context)
		}
		period, err := duration(c, "every")
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
		defer stop()
		return poller.Every(ctx, period, command.Warner(c))
	})
}

func duration(c *cli.Context, flag string) (time.Duration, error) {
	d, err := command.Patience(c.String(flag))
	if err == nil && d <= 0 {
		err = fault.Usage("--%s must be longer than 0", flag)
	}
	return d, err
}

// recordingFlags spells the flags that bear on what a reply becomes.
func recordingFlags(c *cli.Context) (text string) {
	for _, flag := range c.Command.Flags {
		if name := flag.Names()[0]; c.IsSet(name) && !slices.Contains([]string{"header", "H", "time", "timeout", "every", "db", "wait", "dry-run"}, name) {
			text += fmt.Sprintf("--%s %v\n", name, c.Generic(name))
		}
	}
	return text
}
