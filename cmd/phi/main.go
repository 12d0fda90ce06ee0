// Command phi reduces each record of a stream over spans of time.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
)

func main() {
	command.Main(command.Operator(phi.Definition, &cli.App{
		Usage: "reduce each record over spans of time",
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
	}))
}
