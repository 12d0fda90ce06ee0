// Command noam-partition rewrites a stream under other partition rules.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/repartition"
)

func main() {
	command.Main(command.Operator(repartition.Definition, &cli.App{
		Usage: "split the records of a stream into attributes by NoAM's rules",
		Description: `A rule is /Class/*/field/…, where * is any name, [*] any position and //*! every
leaf. Earlier rules take precedence, and later ones get what is left. EAO stands
for /*/* (whole records), ETF for /*/*/* (top-level fields), and EAV for /*/*//*!.

Examples:
   tau | noam-partition '/Game/*/rounds[*]' ETF
   tau --at now | noam-partition EAO | jq -c '.set[""] // empty'`,
	}))
}
