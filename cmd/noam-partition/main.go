// Command noam-partition rewrites a stream under other partition rules.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "noam-partition",
		Usage:     "split the records of a stream into attributes by NoAM's rules",
		ArgsUsage: "RULE…",
		Description: `A rule is /Class/*/field/…, where * is any name, [*] any position and //*! every
leaf. Earlier rules take precedence, and later ones get what is left. EAO stands
for /*/* (whole records), ETF for /*/*/* (top-level fields), and EAV for /*/*//*!.

Examples:
   tau | noam-partition '/Game/*/rounds[*]' ETF
   tau --at now | noam-partition EAO | jq -c '.set[""] // empty'`,
		Flags:  []cli.Flag{command.RulesFileFlag()},
		Action: run,
	})
}

func run(c *cli.Context) error {
	rules, err := partition.Load(c.Args().Slice(), c.String("rules"))
	if err != nil {
		return err
	}
	if len(rules) == 0 {
		return fault.Usage("give a rule such as EAO, ETF or EAV, or --rules FILE")
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) {
		operator := partition.NewOperator(rules, out)
		operator.Warn = command.Warner(c)
		return operator, nil
	})
}
