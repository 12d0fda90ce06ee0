package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

func compactCommand() *cli.Command {
	return &cli.Command{
		Name: "compact", Usage: "compress the open segments now",
		Description: `Segments are sealed by themselves as they grow. The next write after this one starts
with a full checkpoint, so compact before you archive a database, not from cron.

Example:
   deltapipe compact --db stations.db`,
		Flags: writerFlags(),
		Action: func(c *cli.Context) error {
			w, err := openWriter(c, false, 0, 0)
			if err != nil {
				return err
			}
			return w.Compact()
		},
	}
}

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "verify every stored byte",
		Description: "It is silent if all is well, and otherwise lists the damage and exits 1.\n\nExample:\n   deltapipe check --db stations.db",
		Flags:       []cli.Flag{command.DBFlag()},
		Action: func(c *cli.Context) error {
			if _, err := command.Args(c, 0, 0); err != nil {
				return err
			}
			found, err := repair.Check(command.DB(c), command.Warner(c).Printf)
			if len(found) == 0 || err != nil {
				return orForeign(c, err)
			}
			list, hint := "", found[0].Hint()
			for _, damage := range found {
				list += "\n  " + damage.Describe()
				if damage.Hint() != hint {
					hint = "run deltapipe repair"
				}
			}
			return fmt.Errorf("found %s; %s:%s", fault.Count(len(found), "damaged file"), hint, list)
		},
	}
}

func repairCommand() *cli.Command {
	return &cli.Command{
		Name: "repair", Usage: "move damaged data aside, and carry on from the next checkpoint",
		Description: `Nothing is deleted: damaged files are kept under damaged.d in the database. What was
lost stays on record, and a query across it warns.

Example:
   deltapipe check || deltapipe repair`,
		Flags: writerFlags(&cli.StringFlag{Name: "into", Usage: "leave a database at a URL as it is, and make a repaired copy in `DIR`", TakesFile: true}),
		Action: func(c *cli.Context) error {
			options, err := writerOptions(c, 0, 0)
			if err != nil {
				return err
			}
			if c.IsSet("into") && !bucket.IsURL(command.DB(c)) {
				return fault.Usage("--into is for a database at a URL; a directory is repaired where it is")
			} else if c.IsSet("into") {
				return repair.Into(command.DB(c), c.String("into"), options)
			}
			return repair.Run(command.DB(c), options)
		},
	}
}
