// Command pi keeps some paths of each record in a stream, and computes new ones.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/pi"
)

func main() {
	command.Main(command.Operator(pi.Definition, &cli.App{
		Usage: "keep the named paths and compute new attributes",
		Description: `A computed attribute follows its inputs, and is absent while its expression has no
value. Records are never dropped; updates that became empty are. prev(PATH) is the value
at the instant before, or after phi in the span before. @time is the stream's clock.

Examples:
   tau | pi name 'games[1].opponent' | nu
   tau | pi --keep 'used=1 - avail/total' | phi d1 used,MAX | nu time key used.MAX
   tau | phi --align w1 bikes,PAVG | pi 'gain=bikes.PAVG - prev(bikes.PAVG)' | nu
   tau --at now | pi name 'silent=@time - date(last_reported)' | nu
   tau --at now | pi --unnest tag=tags | psi --by tag CNT | nu tag CNT
   tau | pi --drop password --drop 'sessions[*].token'`,
	}))
}
