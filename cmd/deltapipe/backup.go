package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Usage: "copy a database that is in use, as of one commit", ArgsUsage: "DIR | s3://BUCKET/PREFIX",
		Description: `Every byte is verified on the way, and writers do not wait for the copy. Into an earlier
backup, only what is new is copied. A backup with commits that the database has not been
through is never overwritten. If it fails, run it again: no command reads half a copy.

Examples:
   deltapipe backup "/backups/$(date +%F).db"
   deltapipe backup s3://polls/bikes`,
		Flags: writerFlags(),
		Action: func(c *cli.Context) error {
			w, err := openWriter(c, false, 1, 1)
			if err != nil {
				return err
			}
			return w.Backup(c.Args().First())
		},
	}
}

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name: "restore", Usage: "make the database a copy of a backup", ArgsUsage: "DIR | URL",
		Description: `Every byte is verified on the way, and the backup is only read. A database that is there
already needs --yes. It is not deleted, but moved under damaged.d in its directory.

Examples:
   deltapipe restore s3://polls/bikes --db bikes.db
   deltapipe restore /backups/2024-01-31.db --yes`,
		Flags: writerFlags(&cli.BoolFlag{Name: "yes", Usage: "set aside the database that is there"}),
		Action: func(c *cli.Context) error {
			w, err := openWriter(c, true, 1, 1)
			if err != nil {
				return err
			}
			aside, err := w.Restore(c.Args().First(), c.Bool("yes"))
			if aside != "" {
				command.Warner(c).Printf("the database that was there is kept in %s", aside)
			}
			if errors.Is(err, db.ErrOccupied) {
				return fault.Usage("%v; add --yes to set that aside, or name a new directory with --db", err)
			}
			return err
		},
	}
}
