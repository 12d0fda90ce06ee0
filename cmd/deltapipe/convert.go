package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/cli/progress"
	"github.com/deltapipe/deltapipe/internal/history/db"
)

func convertCommand() *cli.Command {
	return &cli.Command{
		Name: "convert", Usage: "give a database the newest format, and merge its short segments",
		Description: `The first write to a database of format 1 does this by itself. Run it to choose the
moment, or to make a database smaller that was converted before or compacted often.
Every answer stays the same.

The new files are verified before the database switches to them, so it needs room
for both. Writers wait meanwhile.

Example:
   deltapipe convert --db stations.db`,
		Flags: writerFlags(),
		Action: func(c *cli.Context) error {
			options, err := writerOptions(c, 0, 0)
			if err != nil {
				return err
			}
			bar := progress.New(c.App.ErrWriter)
			defer bar.Clear()
			options.Progress = bar.Set
			return orForeign(c, db.NewWriter(command.DB(c), options).Convert())
		},
	}
}
