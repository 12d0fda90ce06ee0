package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/progress"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

func convertCommand() *cli.Command {
	return &cli.Command{
		Name: "convert", Usage: "rewrite a database in another storage format",
		Description: `Format 2 stores sealed segments by column, which is smaller and faster to query. New
databases have it. Format 1 stores them as lines that zstdcat reads, and is the one
that the first release opens. Every answer stays the same.

The new files are verified before the database switches to them, so it needs room
for both. Queries go on meanwhile, and writers wait.

Examples:
   deltapipe convert --db stations.db
   deltapipe convert --db stations.db --format 1`,
		Flags: writerFlags(&cli.IntFlag{Name: "format", Value: int(db.NewestFormat), Usage: "convert to format `N`, which is 1 or 2"}),
		Action: func(c *cli.Context) error {
			format := db.Format(c.Int("format"))
			if format < db.RowFormat || format > db.NewestFormat {
				return fault.Usage("there is no format %d; --format takes 1 or 2", format)
			}
			w, err := openWriter(c, false, 0, 0)
			if err != nil {
				return err
			}
			bar := progress.New(c.App.ErrWriter)
			defer bar.Clear()
			return orForeign(c, w.Convert(format, bar.Set))
		},
	}
}
