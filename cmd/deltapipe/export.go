package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator/export"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "write a stream as Parquet or CSV, with a row for each version of each record",
		ArgsUsage: export.Definition.Form,
		Description: `The columns are key, valid_from, valid_to and the paths, or else all top-level fields.
A row holds from valid_from up to, but not including, valid_to. That is when its record
next changed or was deleted, and is null if the row still held when the stream ended.

Examples:
   tau now-30d | deltapipe export -o bikes.parquet
   tau --class outage | deltapipe export -o outages.csv --tz Europe/Oslo area customers`,
		Flags:  command.Flags(export.Definition.Flags...),
		Action: command.Operate(export.Definition),
	}
}
