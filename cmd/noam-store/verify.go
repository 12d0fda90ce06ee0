package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/model/value"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/store/client"
	"github.com/deltapipe/deltapipe/internal/store/connect"
	"github.com/deltapipe/deltapipe/internal/store/replicate"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "print how a store differs from the stream on stdin, and exit 1 if it does",
		ArgsUsage: "URL",
		Description: `The table is that of deltapipe diff: old is the store, and new is the stream. A
stored record that the stream lacks is a difference, if it is in a --class or else
in one of the stream's classes. With --state, it is one only if apply wrote it.
In Redis, the rankings must also agree with the records.

Examples:
   tau --at now | noam-store verify mongodb://localhost/games --class Player
   tau --at now | noam-link lookup User.email | noam-store verify redis://localhost --state users.state`,
		Flags: storeFlags("30s", command.ChangesFlags(
			operator.ClassFlag.Saying("compare only this `CLASS`, or those that match a pattern").CLI(),
			&cli.StringFlag{Name: "state", TakesFile: true, Usage: "tell other writers' records from ours by apply's state in `DIR`"},
		)...),
		Action: command.Redirected(verify),
	}
}

func verify(c *cli.Context) error {
	classes, err := classes(c)
	if err != nil {
		return err
	}
	return withStore(c, connect.Options{}, func(conn *client.Client) error {
		return withState(c, true, func(state *replicate.State) error {
			if state != nil && !state.Exists() {
				return fmt.Errorf("%s holds no state of apply; give the directory that apply --state has", c.String("state"))
			}
			return printDifferences(c, func(report replicate.Differences) error {
				return replicate.Verify(c.Context, conn, replicate.Options{Classes: classes, State: state}, stdin(c), report)
			})
		})
	})
}

// printDifferences prints no table for a comparison that fails before its first
// row, since an empty one would say that nothing differs.
func printDifferences(c *cli.Context, compare func(replicate.Differences) error) error {
	layout, err := command.ChangesLayout(c)
	if err != nil {
		return err
	}
	var table *report.Diff
	start := func() (err error) {
		if table == nil {
			table, err = report.NewDiff(layout, c.App.Writer)
		}
		return err
	}
	err = compare(func(key string, stored, wanted []byte) error {
		if err := start(); err != nil {
			return err
		}
		if value.Equal(stored, wanted) {
			return table.Rewritten(key)
		}
		return table.Record(key, stored, wanted)
	})
	if err == nil {
		err = start()
	}
	if table == nil {
		return err
	}
	return cmp.Or(table.Close(), err)
}
