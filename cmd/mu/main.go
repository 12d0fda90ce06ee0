// Command mu merges streams.
package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/flow"
	"github.com/deltapipe/deltapipe/internal/operator/mu"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "mu",
		Usage:     "merge streams, side by side or end to end",
		ArgsUsage: "FILE…",
		Description: `Streams that begin together are merged side by side: they must end together, and
hold different records. A stream that begins where another ends follows it, and its
checkpoint becomes whatever deltas it implies. The files may come in any order, and
- is stdin.

Examples:
   mu january.jsonl february.jsonl | phi w1 load,MAX | nu time key load.MAX
   mu <(tau --db east.db 2024-03-01 d1) <(tau --db west.db 2024-03-01 d1) | psi CNT | nu`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "through", Usage: "end the merged stream at `TIME`, after the deltas at that time"},
			command.ZoneFlag(),
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	names, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	writer := stream.NewWriter(c.App.Writer)
	out := flow.ToStream(command.OutlivingIfLive(writer))
	if c.IsSet("through") {
		last, err := command.Time(c, c.String("through"))
		if err != nil {
			return err
		}
		out = mu.Through(last, out)
	}
	sources := make([]mu.Source, len(names))
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return fault.Usage("%s is named twice; a stream cannot be merged with itself", name)
		}
		reader, err := command.Open(c, name)
		if err != nil {
			return err
		}
		sources[i] = mu.FromLines(reader)
	}
	return errors.Join(mu.Merge(sources, out), writer.Flush())
}
