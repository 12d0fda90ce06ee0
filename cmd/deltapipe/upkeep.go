package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/operator"
)

func compactCommand() *cli.Command {
	return &cli.Command{
		Name: "compact", Usage: "compress the open segments now",
		Description: `Segments are sealed by themselves as they grow. The next write after this one starts
with a full checkpoint, so compact before you archive a database, not from cron.

Example:
   deltapipe compact --db stations.db`,
		Flags: writerFlags(operator.ClassFlag.Saying("compress only this `CLASS`, or those that match a pattern").CLI()),
		Action: func(c *cli.Context) error {
			w, err := openWriter(c, false, 0, 0)
			if err != nil {
				return err
			}
			chosen, err := command.Classes(c)
			if err != nil {
				return err
			}
			return w.Compact(chosen...)
		},
	}
}
