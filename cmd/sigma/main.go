// Command sigma keeps the records of a stream for which conditions hold.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/sigma"
)

func main() {
	command.Main(command.Operator(sigma.Definition, &cli.App{
		Usage: "keep the records for which every condition holds",
		Description: `PATH=word is short for PATH=="word", and so for !=. Anything else is an expression, in which
an absent path is null. Records are judged after each delta: one that starts to
match is created, and one that stops is deleted.

--for is for alerts that must hold: a record appears at the moment when it has
matched for that long. --bridge is for feeds that blink: a record that is back in
time never leaves, and the output runs up to that far behind the input. With
--bridge the conditions are optional. Together, --bridge acts first.

Examples:
   tau | sigma type=queue | nu
   tau | sigma 'load5>2 && owner in ["ann","bo"]' | nu time key load5
   tau now-7d | sigma --ever 'status matches "^Crash"' | nu time key status
   tau --follow | sigma --for 10m 'load>8' | nu time @op key
   tau | sigma --bridge 2h | phi d1 downloads,GROWTH | nu time key downloads.GROWTH`,
	}))
}
