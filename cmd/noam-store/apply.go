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
	"github.com/deltapipe/deltapipe/internal/operator"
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
		Description: `It changes only what is its own: it refuses to replace a record that another
program made, and with --state it leaves alone one that another has changed.
Each record's change is atomic, and it is always safe to run again.

A checkpoint, as from tau --follow or tau --at now, names no deleted records. So if
the store has records that the stream lacks, choose --state, --mirror or --upsert.

Examples:
   tau --follow | noam-partition --rules game.rules | noam-store apply redis://localhost:6379 --state game.state
   tau --follow | noam-store apply redis://localhost --state game.state --rank best=Player.score
   tau --at now | noam-store apply mongodb://localhost/games --mirror --class Player --dry-run
   tau --at now-1h --key Player:mary | noam-store apply mongodb://localhost/games --upsert --overwrite`,
		Flags: storeFlags("30s", command.ChangesFlags(
			&cli.StringFlag{Name: "state", TakesFile: true, Usage: "remember in `DIR` what was written; the next run skips what is unchanged and deletes what is gone"},
			&cli.BoolFlag{Name: "mirror", Usage: "delete the records that the stream lacks, in each --class or else in the stream's classes; implies --overwrite"},
			&cli.BoolFlag{Name: "upsert", Usage: "leave the records that the stream lacks"},
			&cli.BoolFlag{Name: "overwrite", Usage: "let the stream win where another program has made or changed a record"},
			&cli.StringFlag{Name: "max-drop", Usage: "let --mirror or --state delete up to `PERCENT` of a class (default: a class of ten or more may shrink by half)"},
			operator.ClassFlag.Saying("write and delete only in this `CLASS`, or in those that match a pattern").CLI(),
			&cli.StringSliceFlag{Name: "rank", Usage: "Redis: keep a sorted set of keys, given as `NAME=Class.PATH`; a NAME such as top:{user} keeps one for each value"},
			command.DryRunFlag(),
		)...),
		Action: command.Redirected(apply),
	}
}

func apply(c *cli.Context) error {
	options, err := applyOptions(c)
	if err != nil {
		return err
	}
	ranks, err := redis.ParseRanks(c.StringSlice("rank"))
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // most of the heap is live records, which are costly to trace and never garbage
	}
	return withStore(c, connect.Options{Ranks: ranks}, func(conn *client.Client) error {
		for _, rank := range ranks {
			isRanked := func(class string) bool { return conn.Names.Of(class) == rank.Class() }
			if !options.Covers(rank.Class()) && !slices.ContainsFunc(options.Classes, isRanked) {
				return fault.Usage("--rank names the class %s, which --class leaves out; add --class %[1]s", rank.Class())
			}
		}
		return withState(c, c.Bool("dry-run"), func(state *replicate.State) error {
			options.State = state
			if c.Bool("dry-run") {
				return printDifferences(c, func(report replicate.Differences) error {
					return replicate.DryRun(c.Context, conn, options, stdin(c), report)
				})
			}
			if err := replicate.Apply(c.Context, conn, options, stdin(c)); err != nil {
				return err
			}
			for _, rank := range ranks {
				rank.Report(conn.Warn)
			}
			return nil
		})
	})
}

func applyOptions(c *cli.Context) (o replicate.Options, err error) {
	if o.Classes, err = classes(c); err != nil {
		return o, err
	}
	o.Mirror, o.Upsert, o.Overwrite = c.Bool("mirror"), c.Bool("upsert"), c.Bool("overwrite")
	switch {
	case o.Mirror && o.Upsert:
		err = fault.Usage("--mirror deletes what the stream lacks, and --upsert leaves it; choose one")
	case (c.IsSet("format") || c.IsSet("no-header") || c.IsSet("output")) && !c.Bool("dry-run"):
		err = fault.Usage("only --dry-run prints a table; add it, or leave out --format, --no-header and -o")
	case c.IsSet("max-drop") && !o.Mirror && !c.IsSet("state"):
		err = fault.Usage("--max-drop limits what --mirror or --state deletes; add one of them, or leave it out")
	case c.IsSet("max-drop"):
		o.MaxDrop, err = droplimit.ParseLimit(c.String("max-drop"))
	}
	return o, err
}

func stdin(c *cli.Context) replicate.Feed {
	return func(sink stream.Sink) error { return command.Consume(c, sink) }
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
	for _, mapping := range slices.Sorted(slices.Values(c.StringSlice("map"))) {
		name += " --map " + mapping
	}
	return name
}

// writeSettings has each flag that changes what is written for a record.
func writeSettings(c *cli.Context) string {
	return fmt.Sprintf("%q %q %q", c.String("layout"), slices.Sorted(slices.Values(c.StringSlice("rank"))), slices.Sorted(slices.Values(c.StringSlice("string"))))
}
