package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/redis"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
	"github.com/deltapipe/deltapipe/stream"
)

func applyCommand() *cli.Command {
	return &cli.Command{
		Name:      "apply",
		Usage:     "write the stream on stdin to a store",
		ArgsUsage: "URL",
		Description: `Each record is written whole the first time, and after that only the attributes
that change. Each record's change is atomic, and it is always safe to run again.
A checkpoint, as from tau --follow or tau --at now, names no deleted records.
--state removes those that an earlier run wrote, and --mirror any that it finds.

Examples:
   tau --follow | noam-partition --rules game.rules | noam-store apply redis://localhost:6379 --state game.state
   tau --follow | noam-store apply redis://localhost --state game.state --rank best=Player.score
   tau --at now | noam-store apply mongodb://localhost/games --mirror --class Player --dry-run
   tau --at now | noam-store apply mongodb://localhost/games --mirror --class Player --max-drop 10`,
		Flags: storeFlags("30s",
			&cli.StringFlag{Name: "state", TakesFile: true, Usage: "remember in `DIR` what was written; the next run skips what is unchanged and deletes what is gone"},
			&cli.BoolFlag{Name: "mirror", Usage: "also delete the records that the stream does not have, in each --class or else in the stream's classes"},
			&cli.StringFlag{Name: "max-drop", Usage: "refuse if --mirror or --state would delete over `PERCENT` of a class"},
			&cli.StringSliceFlag{Name: "class", Usage: "write and delete only the records of `CLASS`"},
			&cli.StringSliceFlag{Name: "rank", Usage: "Redis: keep a sorted set of keys, given as `NAME=Class.PATH`; a NAME such as top:{user} keeps one for each value"},
			&cli.BoolFlag{Name: "dry-run", Usage: "print what would change, and write nothing"},
			command.FormatFlag(), command.NoHeaderFlag(),
		),
		Action: apply,
	}
}

func apply(c *cli.Context) error {
	scope, err := applyScope(c)
	if err != nil {
		return err
	}
	ranks, err := redis.ParseRanks(c.StringSlice("rank"))
	if err != nil {
		return err
	}
	for _, rank := range ranks {
		if !scope.Covers(rank.Class()) {
			return fault.Usage("--rank names the class %s, which --class leaves out; add --class %[1]s", rank.Class())
		}
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // most of the heap is live records, which are costly to trace and never garbage
	}
	return withStore(c, ranks, func(conn *client.Client) error {
		return withState(c, c.Bool("dry-run"), func(state *replicate.State) error {
			if scope.State = state; c.Bool("dry-run") {
				return printDifferences(c, func(report replicate.Differences) error {
					return replicate.Replica{Client: conn}.DryRun(c.Context, scope, stdin(c), report)
				})
			}
			feed := stdin(c)
			if state == nil && !scope.Mirror {
				feed = warnIfLive(feed, conn.Warn)
			}
			// A ranking that saw only the changed records cannot say that none has its path.
			if err := (replicate.Replica{Client: conn}).Apply(c.Context, scope, feed); err != nil || state != nil && state.Skipped > 0 {
				return err
			}
			for _, rank := range ranks {
				rank.Report(conn.Warn)
			}
			return nil
		})
	})
}

func applyScope(c *cli.Context) (scope replicate.Scope, err error) {
	if scope.Classes, err = classes(c); err != nil {
		return scope, err
	}
	scope.Mirror = c.Bool("mirror")
	switch {
	case (c.IsSet("format") || c.IsSet("no-header")) && !c.Bool("dry-run"):
		err = fault.Usage("only --dry-run prints a table; add it, or leave out --format and --no-header")
	case c.IsSet("max-drop") && !scope.Mirror && !c.IsSet("state"):
		err = fault.Usage("--max-drop limits what --mirror or --state deletes; add one of them, or leave it out")
	case c.IsSet("max-drop"):
		scope.MaxDrop, err = droplimit.ParseLimit(c.String("max-drop"))
	}
	return scope, err
}

func stdin(c *cli.Context) func(stream.Sink) error {
	return func(sink stream.Sink) error { return command.Consume(c, sink) }
}

func warnIfLive(feed func(stream.Sink) error, warn fault.Warn) func(stream.Sink) error {
	return func(sink stream.Sink) error {
		return feed(stream.SinkFunc(func(e *stream.Event) error {
			if e.Op == stream.Begin && e.Live() {
				warn.Printf("records that are deleted while this pipeline is down will stay in the store; add --state DIR, or --mirror if nothing else writes these classes")
			}
			return sink.Write(e)
		}))
	}
}

// withState runs use on the state that --state names, or on nil.
func withState(c *cli.Context, readOnly bool, use func(*replicate.State) error) error {
	if !c.IsSet("state") {
		return use(nil)
	}
	dir, err := command.StateDir(c)
	if err != nil {
		return err
	}
	state, err := replicate.OpenState(dir, replicate.StateOptions{Store: storeName(c), Settings: writeSettings(c), ReadOnly: readOnly})
	if err != nil {
		return err
	}
	return errors.Join(use(state), state.Close())
}

// storeName has all that says where the records go.
func storeName(c *cli.Context) string {
	name := strings.TrimSuffix(connect.Name(c.Args().First()), "/")
	if endpoint := c.String("endpoint"); endpoint != "" {
		name += " --endpoint " + connect.Name(endpoint)
	}
	if prefix := c.String("table-prefix"); prefix != "" {
		name += " --table-prefix " + prefix
	}
	return name
}

// writeSettings has each flag that changes what is written for a record.
func writeSettings(c *cli.Context) string {
	return fmt.Sprintf("%q %q %q", c.String("layout"), slices.Sorted(slices.Values(c.StringSlice("rank"))), slices.Sorted(slices.Values(c.StringSlice("string"))))
}
