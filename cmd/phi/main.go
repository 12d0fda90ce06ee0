// Command phi reduces each record of a stream over spans of time.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/phi"
	"github.com/deltapipe/deltapipe/internal/operator/reduction"
)

func main() {
	command.Main(command.Operator(phi.Definition, &cli.App{
		Usage: "reduce each record over spans of time",
		Description: `workers,MAX replaces workers by workers.MAX in each span. The functions are:

` + reduction.OverTime.Help() + `
The samples are the value at a span's start, and each that it changes to. When records
come and go, only SPANAVG adds up: an outage of 24 customers for one hour has a daily
SPANAVG of 1, and a PAVG of 24. Time that nobody observed does not count.

Examples:
   tau | phi --align d1 customers,SPANAVG | psi customers.SPANAVG,SUM |
      nu time customers.SPANAVG.SUM
   tau now-1d | phi h1 load,PAVG load,P95 | nu time key load.PAVG load.P95
   tau | phi --align d1 bytes,GROWTH | psi bytes.GROWTH,SUM | nu time bytes.GROWTH.SUM
   tau | psi customers,SUM | phi all customers.SUM,MAX customers.SUM,ARGMAX |
      nu customers.SUM.MAX customers.SUM.ARGMAX
   tau | phi --align d7 --every d1 bikes,PAVG | nu time key bikes.PAVG
   tau | psi bikes,SUM | phi all --fold hour bikes.SUM,PAVG | nu hour bikes.SUM.PAVG
   tau | phi all --by status @key,DUR | nu key status @key.DUR`,
	}))
}
