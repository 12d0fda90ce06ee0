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
   ARGMIN ARGMAX           the first time at which the least or greatest value held
   FIRST LAST CNT UNIQUE   over all samples
   SPANAVG                 the mean over the whole span; absence counts as 0
   PAVG                    the mean over the time for which there was a value
   MEDIAN P1 … P99         percentiles, weighted by how long each value held
   INTEGRAL                each value times the seconds that it held, summed
   INC                     the last value minus the one before the span; a restart reads as a fall
   GROWTH RATE             how much a counter that may restart grew, in all or per second
   DUR                     the seconds for which the path had a value

When records come and go, only SPANAVG adds up: an outage of 24 customers for one
hour has a daily SPANAVG of 1, and a PAVG of 24. A history holds only changes, so
SUM, CNT and AVG count changes, not polls. For the total of a counter, use GROWTH.

Examples:
   tau | phi --align d1 customers,SPANAVG | psi customers.SPANAVG,SUM |
      nu time customers.SPANAVG.SUM
   tau now-1d | phi h1 load,PAVG load,P95 | nu time key load.PAVG load.P95
   tau | phi --align d1 bytes,GROWTH | psi bytes.GROWTH,SUM | nu time bytes.GROWTH.SUM
   tau | psi customers,SUM | phi all customers.SUM,MAX customers.SUM,ARGMAX |
      nu customers.SUM.MAX customers.SUM.ARGMAX
   tau | phi --align d7 --every d1 bikes,PAVG | nu time key bikes.PAVG
   tau | psi bikes,SUM | phi all --fold hour bikes.SUM,PAVG | nu hour bikes.SUM.PAVG
   tau | sigma status=down | phi all status,DUR | nu key status.DUR`,
	}))
}
