// Package exporthelp holds the flags and help of "deltapipe export". Two programs
// need them: deltapipe, which lists the command, and deltapipe-export, which does the work.
package exporthelp

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
)

// Command returns the subcommand, with the given action.
func Command(action cli.ActionFunc) *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "write a stream as Parquet or CSV, with a row for each version of each record",
		ArgsUsage: "-o FILE [PATH…]",
		Description: `The columns are key, valid_from, valid_to and the paths, or else all top-level fields.
A row holds from valid_from up to, but not including, valid_to. That is when its record
next changed or was deleted, and is null if the row still held when the stream ended.

Examples:
   tau now-30d | deltapipe export -o bikes.parquet
   tau --class outage | deltapipe export -o outages.csv --tz Europe/Oslo area customers`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write `FILE`, which ends in .parquet or .csv", TakesFile: true},
			&cli.BoolFlag{Name: "raw", Usage: "in CSV, leave text as it is, even if a spreadsheet would run it"},
			command.ZoneFlag(),
		},
		Action: action,
	}
}
