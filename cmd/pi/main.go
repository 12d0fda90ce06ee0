// Command pi keeps some paths of each record in a stream, and computes new ones.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/pi"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "pi",
		Usage:     "keep the named paths and compute new attributes",
		ArgsUsage: "PATH… NAME=EXPR…",
		Description: `A computed attribute follows its inputs, and is absent while its expression has no
value. Records are never dropped; updates that became empty are.

Examples:
   tau | pi name 'games[1].opponent' | nu
   tau | pi --keep 'used=1 - avail/total' | phi d1 used,MAX | nu time key used.MAX
   tau | pi --drop password --drop 'sessions[*].token'`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "keep", Usage: "also keep everything else"},
			&cli.StringSliceFlag{Name: "drop", Usage: "remove `PATH`, which may hold [*]; alone, it keeps the rest"},
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	options := pi.Options{Args: c.Args().Slice(), Keep: c.Bool("keep"), Drop: c.StringSlice("drop")}
	if _, err := command.Args(c, 1, -1); err != nil && !options.Keep && len(options.Drop) == 0 {
		return err
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) { return pi.New(options, out, command.Warner(c)) })
}
