// Command deltapipe looks after a database, edits single records, and runs the other commands.
package main

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/sibling"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/cli/dryrun"
	"github.com/deltapipe/deltapipe/internal/cli/ingestcmd"
	"github.com/deltapipe/deltapipe/internal/history/db"
)

// siblings are the commands that "deltapipe NAME" runs.
var siblings = []string{
	"tau", "sigma", "pi", "phi", "psi", "omega", "lambda", "epsilon", "chi", "nu", "mu", "nu-plot",
	"noam-ingest", "noam-partition", "noam-advise", "noam-link", "noam-entity", "noam-store",
}

func main() {
	if len(os.Args) > 1 && slices.Contains(siblings, os.Args[1]) {
		path, err := sibling.Path(os.Args[1])
		if err == nil {
			err = syscall.Exec(path, os.Args[1:], os.Environ())
		}
		fmt.Fprintln(os.Stderr, "deltapipe:", err)
		os.Exit(1)
	}
	command.Main(&cli.App{
		Name:  "deltapipe",
		Usage: "keep the whole history of JSON records, and ask it questions",
		Description: `Record with deltapipe poll or noam-ingest, and ask with tau | sigma | pi | phi | psi | nu:

   deltapipe poll "$FEED" --class station --records data.stations --id station_id
   tau now-7d | phi d1 bikes,SPANAVG | psi bikes.SPANAVG,SUM | nu time bikes.SPANAVG.SUM

Each has its own --help, as have omega, lambda, epsilon, chi, mu, nu-plot, noam-partition,
noam-advise, noam-link, noam-entity and noam-store. "deltapipe nu …" runs ours even where
nu is another program.`,
		Commands: []*cli.Command{
			ingestcmd.PollCommand(handOver("deltapipe-poll")), sqlCommand(), runCommand(), exportCommand(), duckdbCommand(), statCommand(), diffCommand(), logCommand(), reportCommand(), freshCommand(), alertCommand(),
			getCommand(), withDryRun(createCommand()), withDryRun(updateCommand()), withDryRun(pushCommand()),
			withDryRun(removeCommand()), withDryRun(deleteCommand()), withDryRun(incrCommand()),
			withDryRun(appendCommand()), compactCommand(), convertCommand(), pruneCommand(), eraseCommand(), backupCommand(), restoreCommand(), checkCommand(), repairCommand(),
		},
	})
}

// handOver runs another program with the same arguments, so that its libraries do not slow the start of every subcommand.
func handOver(program string) cli.ActionFunc {
	return func(*cli.Context) error {
		path, err := sibling.Path(program)
		if err != nil {
			return err
		}
		return syscall.Exec(path, os.Args, os.Environ())
	}
}

// withDryRun gives --dry-run to a command that writes records.
func withDryRun(writer *cli.Command) *cli.Command {
	action := writer.Action
	writer.Flags = append(writer.Flags, command.DryRunFlag())
	writer.Action = func(c *cli.Context) error { return dryrun.Run(c, action) }
	return writer
}

// writerFlags are those of every command that takes the database's lock.
func writerFlags(more ...cli.Flag) []cli.Flag {
	return append(more, command.DBFlag(), command.WaitFlag())
}

// writerOptions checks the number of arguments too.
func writerOptions(c *cli.Context, least, most int) (db.Options, error) {
	if _, err := command.Args(c, least, most); err != nil {
		return db.Options{}, err
	}
	wait, err := command.Wait(c)
	return dryrun.Options(c, db.Options{Wait: wait, Warn: command.Warner(c).Printf}), err
}

func openWriter(c *cli.Context, create bool, least, most int) (*db.Writer, error) {
	options, err := writerOptions(c, least, most)
	options.Create = create
	return db.NewWriter(command.DB(c), options), err
}

func printLine(c *cli.Context, format string, args ...any) error {
	_, err := fmt.Fprintf(c.App.Writer, format+"\n", args...)
	return err
}
