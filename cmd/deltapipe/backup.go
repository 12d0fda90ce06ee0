package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/backup"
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
			options, err := writerOptions(c, 1, 1)
			if err != nil {
				return err
			}
			return backup.Run(command.DB(c), c.Args().First(), options)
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
			options, err := writerOptions(c, 1, 1)
			if err != nil {
				return err
			}
			err = backup.Restore(c.Args().First(), command.DB(c), c.Bool("yes"), options)
			if errors.Is(err, backup.ErrOccupied) {
				return fault.Usage("%v; add --yes to set that aside, or name a new directory with --db", err)
			}
			return err
		},
	}
}
