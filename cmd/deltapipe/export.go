package main

import (
	"os"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/exporthelp"
	"github.com/deltapipe/deltapipe/internal/query/runner"
)

// exportCommand hands over to another program, since the Parquet library would slow the start of every other subcommand.
func exportCommand() *cli.Command {
	return exporthelp.Command(func(*cli.Context) error {
		path, err := runner.Sibling("deltapipe-export")
		if err != nil {
			return err
		}
		return syscall.Exec(path, os.Args, os.Environ())
	})
}
