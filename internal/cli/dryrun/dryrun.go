// Package dryrun gives --dry-run to a command that writes records to a database.
// The command runs as usual on a db.DryRun, and then the differences are printed as deltapipe diff prints them.
package dryrun

import (
	"cmp"
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
)

type contextKey struct{}

// Options returns a writer's options, with the dry run that Run has begun, if any.
func Options(c *cli.Context, options db.Options) db.Options {
	if dry, ok := c.Context.Value(contextKey{}).(*db.DryRun); ok {
		options.Substitute = dry.For
	}
	return options
}

// Run calls an action, whose writers must have their options from Options.
func Run(c *cli.Context, action cli.ActionFunc) error {
	if !command.IsDryRun(c) {
		return action(c)
	}
	dry, err := db.NewDryRun(command.DB(c))
	if err != nil {
		return err
	}
	c.Context = context.WithValue(c.Context, contextKey{}, dry)
	return cmp.Or(rehearse(c, action, dry), dry.Close())
}

func rehearse(c *cli.Context, action cli.ActionFunc, dry *db.DryRun) error {
	failure := action(c)
	after, err := dry.After()
	switch {
	case err != nil:
		return err
	case failure != nil && after.Manifest.Commits > dry.Before.Manifest.Commits: // its message may speak of what is stored
		return fmt.Errorf("%w\nThis was a dry run, so nothing is stored", failure)
	case failure != nil:
		return failure
	}
	return printChanges(c, dry.Before, after)
}

func printChanges(c *cli.Context, before, after *db.View) error {
	var layout tabular.Options // the --format of noam-ingest is that of its input
	if command.IsTerminal(c.App.Writer) {
		layout.Format = "table"
	}
	differences, err := report.NewDiff(layout, c.App.Writer)
	for _, class := range after.Classes() {
		was, is := before.Class(class), after.Class(class)
		if err != nil || was != nil && was.Changed == is.Changed {
			continue
		}
		if was != nil && was.Past() != is.Past() {
			command.Warner(c).Printf("the past of class %s would change too, and the table shows only its last state", class)
		}
		err = differences.Between(before, after, class)
	}
	if err != nil {
		return err
	}
	return differences.Close()
}
