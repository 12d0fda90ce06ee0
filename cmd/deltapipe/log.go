package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/model/clock"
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
		Flags: command.ChangesFlags(
			&cli.BoolFlag{Name: "source", Usage: "add a column that says poll for a full snapshot, and edit for any other write"},
			operator.ClassFlag.Saying("in place of KEY, show this `CLASS`, or those that match a pattern").CLI(), command.DBFlag(), command.ZoneFlag()),
		Action: command.Redirected(logChanges),
	}
}

// loggedRecords returns the call of tau that reads them.
func loggedRecords(c *cli.Context) (operator.Call, error) {
	if c.IsSet("class") {
		args, err := command.Args(c, 0, 2)
		return operator.Call{Name: "tau", Args: args}.WithFlagsOf(c, operator.ClassFlag), err
	}
	args, err := command.Args(c, 1, 3)
	if err != nil {
		return operator.Call{}, err
	}
	call := operator.Call{Name: "tau", Args: args[1:]}
	if strings.Contains(args[0], ":") {
		return call.With("key", args[0]), nil
	}
	return call.With("class", args[0]), nil
}

func logChanges(c *cli.Context) error {
	call, err := loggedRecords(c)
	if err != nil {
		return err
	}
	q, err := tau.QueryOf(call.WithFlagsOf(c, operator.DBFlag, operator.ZoneFlag), clock.Now())
	if err != nil {
		return err
	}
	layout, err := command.ChangesLayout(c)
	if err != nil {
		return err
	}
	var source func(string, stream.Time) string
	if c.Bool("source") {
		view, err := db.Read(q.Dir)
		if err != nil {
			return err
		}
		source = func(class string, t stream.Time) string { return view.Class(class).WriterAt(t) }
	}
	log, err := report.NewLog(!call.Has("key"), source, layout, c.App.Writer)
	if err != nil {
		return err
	}
	changes, err := epsilon.Definition.New(operator.Call{}, operator.Env{Out: log, Warn: command.Warner(c)})
	if err != nil {
		return err
	}
	return tau.Run(c.Context, q, changes.Sink, command.Warner(c))
}
