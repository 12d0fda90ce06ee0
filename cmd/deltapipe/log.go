package main

import (
	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
)

func logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "show every change to one record", ArgsUsage: "KEY [FROM [TO]]",
		Description: `The times are as for tau: from FROM up to TO, which may be a duration, or else the
whole history. Old and new values are shown as JSON.

Examples:
   deltapipe log outage:7
   deltapipe log host:db1 now-1d --format csv`,
		Flags:  []cli.Flag{command.FormatFlag(), command.NoHeaderFlag(), command.DBFlag(), command.ZoneFlag()},
		Action: logRecord,
	}
}

func logRecord(c *cli.Context) error {
	args, err := command.Args(c, 1, 3)
	if err != nil {
		return err
	}
	call := operator.Call{Name: "tau", Args: args[1:]}.With("key", args[0])
	q, err := tau.QueryOf(call.WithFlagsOf(c, operator.DBFlag, operator.ZoneFlag), clock.Now())
	if err != nil {
		return err
	}
	layout, err := tabular.Choose(c.String("format"), c.Bool("no-header"), command.IsTerminal(c.App.Writer))
	if err != nil {
		return err
	}
	log, err := report.NewLog(args[0], q.Zone, layout, c.App.Writer)
	if err != nil {
		return err
	}
	return tau.Run(c.Context, q, log, command.Warner(c))
}
