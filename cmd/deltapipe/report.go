package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/internal/query/overview"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "make a web page of what changed in a class", ArgsUsage: "[FROM [TO | DURATION]]",
		Description: `The page shows the feed's health, the count of records, the changes, and a table in
which each record opens its own timeline. It is one file of under 5 MB that fetches
nothing, and says what it left out. The times are as for tau.

Examples:
   deltapipe report -o report.html
   deltapipe report now-7d now --class station --tz Europe/Oslo -o site/index.html`,
		Flags: []cli.Flag{
			operator.OutputFlag.Saying("write the page to `FILE`, which is replaced only once it is whole (default: stdout)").CLI(),
			command.ClassFlag(), command.DBFlag(), operator.StaleFlag.CLI(), command.ZoneFlag(),
		},
		Action: command.Redirected(writeReport),
	}
}

func writeReport(c *cli.Context) error {
	args, err := command.Args(c, 0, 2)
	if err != nil {
		return err
	}
	if command.IsTerminal(c.App.Writer) {
		return fault.Usage("a report is a web page; name its file, as in: deltapipe report -o report.html")
	}
	q, err := tau.QueryOf(operator.Call{Name: "tau", Args: args}.WithFlagsOf(c, operator.DBFlag, operator.StaleFlag, operator.ZoneFlag), clock.Now())
	if err != nil {
		return err
	}
	view, classes, err := viewOfClasses(c)
	switch {
	case err != nil:
		return err
	case len(classes) == 0:
		return fmt.Errorf("%s holds no such history yet; record some with deltapipe poll or noam-ingest", command.DB(c))
	case len(classes) > 1:
		return fault.Usage("a report is about one class; choose one of %s with --class", strings.Join(classes, ", "))
	}
	return overview.Write(c.Context, overview.Request{View: view, Class: classes[0], Query: q}, c.App.Writer, command.Warner(c))
}
