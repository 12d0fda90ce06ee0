// Command psi summarises the live records of a stream.
package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator/psi"
	"github.com/deltapipe/deltapipe/stream"
)

func main() {
	command.Main(&cli.App{
		Name:      "psi",
		Usage:     "summarise all live records into one, or one per group",
		ArgsUsage: "PATH,FUNC…",
		Description: `workers,SUM gives workers.SUM, and CNT alone counts records. The summary is brought
up to date at the end of each instant. The functions are CNT SUM MIN MAX AVG MEDIAN,
P1 to P99 (nearest rank), STDDEV (of the population) and UNIQUE.

Examples:
   tau | psi CNT workers,SUM | nu time CNT workers.SUM
   tau --at now | psi --by owner CNT load,P95 | nu owner CNT load.P95`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "by", Usage: "make one summary for each value of `PATH`"},
			&cli.StringFlag{Name: "as", Usage: "the `CLASS` of the summaries (default: group)"},
			&cli.IntFlag{Name: "partial", Usage: "write partial results for share `I` of the records, to be merged by mu", DefaultText: "whole results"},
			&cli.BoolFlag{Name: "combine", Usage: "add up the partial results that the same arguments gave"},
		},
		Action: run,
	})
}

func run(c *cli.Context) error {
	options := psi.Options{Args: c.Args().Slice(), By: c.StringSlice("by"), As: c.String("as"), Partial: c.Int("partial"), Combine: c.Bool("combine")}
	if c.IsSet("partial") && (options.Partial < 1 || options.Combine) {
		return fault.Usage("--partial takes the number of a share, from 1; --combine belongs to the psi after mu")
	}
	if _, err := command.Args(c, 1, -1); err != nil && len(options.By) == 0 {
		return err
	}
	return command.Filter(c, func(out stream.Sink) (stream.Sink, error) { return psi.New(options, out, command.Warner(c)) })
}
