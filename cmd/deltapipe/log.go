package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/epsilon"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

func logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "show every change to one record, or to a class", ArgsUsage: "KEY|CLASS [FROM [TO]]",
		Description: `The times are as for tau: from FROM up to TO, which may be a duration, or else the
whole history. Old and new values are shown as JSON. To count changes, use epsilon.

Examples:
   deltapipe log outage:7
   deltapipe log outage now-1h --source
   deltapipe log host:db1 now-1d --format csv`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "source", Usage: "add a column that says poll for a full snapshot, and edit for any other write"},
			command.FormatFlag(), command.NoHeaderFlag(), command.DBFlag(), command.ZoneFlag(),
		},
		Action: logChanges,
	}
}

func logChanges(c *cli.Context) error {
	args, err := command.Args(c, 1, 3)
	if err != nil {
		return err
	}
	class, _, isKey := strings.Cut(args[0], ":")
	call := operator.Call{Name: "tau", Args: args[1:]}
	if isKey {
		call = call.With("key", args[0])
	} else {
		call = call.With("class", class)
	}
	q, err := tau.QueryOf(call.WithFlagsOf(c, operator.DBFlag, operator.ZoneFlag), clock.Now())
	if err != nil {
		return err
	}
	layout, err := tabular.Choose(c.String("format"), c.Bool("no-header"), command.IsTerminal(c.App.Writer))
	if err != nil {
		return err
	}
	var source func(stream.Time) string
	if c.Bool("source") {
		view, err := db.Read(q.Dir)
		if err != nil {
			return err
		}
		source = func(t stream.Time) string { return view.Class(class).WriterAt(t) }
	}
	log, err := report.NewLog(!isKey, source, layout, c.App.Writer)
	if err != nil {
		return err
	}
	changes, err := epsilon.Definition.New(operator.Call{}, operator.Env{Out: log, Warn: command.Warner(c)})
	if err != nil {
		return err
	}
	return tau.Run(c.Context, q, changes.Sink, command.Warner(c))
}
