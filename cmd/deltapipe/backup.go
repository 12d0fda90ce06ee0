package main

import "github.com/urfave/cli/v2"

func backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Usage: "copy a database that is in use, as of one commit", ArgsUsage: "DIR | s3://BUCKET/PREFIX",
		Description: `Every byte is verified on the way, and writers do not wait for the copy. Into an earlier
backup, only what is new is copied. If it fails, run it again: no command reads half a copy.

Examples:
   deltapipe backup "/backups/$(date +%F).db"
   deltapipe backup s3://polls/bikes
   deltapipe backup --db s3://polls/bikes bikes.db`,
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
