package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/backup"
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
		Flags: writerFlags(&cli.BoolFlag{Name: "yes", Usage: "set aside the database that is there"}, command.DryRunFlag()),
		Action: func(c *cli.Context) error {
			options, err := writerOptions(c, 1, 1)
			if err != nil {
				return err
			}
			if command.IsDryRun(c) {
				return previewRestore(c)
			}
			err = backup.Restore(c.Args().First(), command.DB(c), c.Bool("yes"), options)
			if errors.Is(err, backup.ErrOccupied) {
				return fault.Usage("%v; add --yes to set that aside, or name a new directory with --db", err)
			}
			return err
		},
	}
}

func previewRestore(c *cli.Context) error {
	source, target := c.Args().First(), command.DB(c)
	from, isOccupied, err := backup.PlanRestore(source, target, db.Options{Warn: command.Warner(c).Printf})
	if err != nil {
		return err
	}
	text := fmt.Sprintf("would copy %s to %s:", source, target)
	if isOccupied {
		text = fmt.Sprintf("would set aside the database in %s, which takes --yes, and copy %s there:", target, source)
	}
	for _, class := range from.Classes() {
		text += fmt.Sprintf("\n  class %s, up to %v", class, from.Class(class).Clock)
	}
	return printLine(c, "%s", text)
}
