// Command phi reduces each record of a stream over spans of time.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "phi",
		Usage:     "reduce each record over spans of time",
		ArgsUsage: "DURATION|all PATH,FUNC…",
		Description: `workers,MAX replaces workers by workers.MAX in each span. The functions are:

   MIN MAX SUM AVG         over the numeric samples
   FIRST LAST CNT UNIQUE   over all samples
   PAVG                    the mean, weighted by how long each value held
   INC RATE                how much a counter grew, and its growth per second
   DUR                     the seconds for which the path had a value

A history holds only changes, so on one SUM, CNT and AVG count changes, not polls.
Use PAVG for the mean of a level, and INC for the total of a counter.

Examples:
   tau now-1d | phi h1 load,PAVG load,MAX | nu time key load.PAVG load.MAX
   tau | phi --align d1 bytes,INC | psi bytes.INC,SUM | nu time bytes.INC.SUM
   tau | sigma status=down | phi all status,DUR | nu key status.DUR`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "align", Usage: "start spans on round clock times: the hour, midnight, Monday, the 1st"},
			command.ZoneFlag(),
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	args, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	options := phi.Options{Duration: args[0], Args: args[1:], Align: c.Bool("align"), Zone: command.ZoneOf(c)}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) { return phi.New(options, out, command.Warner(c)) })
}
