package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/cctools"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/tabular"
	"github.com/deltapipe/deltapipe/internal/operator"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

// orForeign replaces the error of reading a database by a better one, if it is a history that only tau can read.
func orForeign(c *cli.Context, err error) error {
	if dir := command.DB(c); errors.Is(err, db.ErrNoDatabase) && cctools.Open(dir, command.Warner(c)) != nil {
		return fmt.Errorf("%s is a cctools history, which only queries read; copy it first, with tau --db %[1]s | deltapipe append", dir)
	}
	return err
}

func readDB(c *cli.Context) (*db.View, error) {
	view, err := db.Read(command.DB(c))
	return view, orForeign(c, err)
}

// viewOfClasses also returns the chosen classes that the database has.
func viewOfClasses(c *cli.Context) (*db.View, []string, error) {
	chosen, err := command.Classes(c)
	if err != nil {
		return nil, nil, err
	}
	view, err := readDB(c)
	if err != nil {
		return nil, nil, err
	}
	// A feed that has never worked has no class yet.
	unexplained := slices.DeleteFunc(slices.Clone(chosen), func(class string) bool { return report.Failures(view, []string{class}, time.UTC) != nil })
	return view, chosen.Among(view.Classes()), unexplained.Check(view.Classes())
}

// classReportFlags are those of stat, fresh and check, which print a table only if they are asked to.
func classReportFlags(more ...cli.Flag) []cli.Flag {
	format := operator.FormatFlag.Saying("print a row for each class, as `FORMAT`: " + tabular.All + " (default: by the name of -o)")
	return append(command.Flags(format, operator.NoHeaderFlag, operator.OutputFlag, operator.ClassFlag, operator.DBFlag, operator.ZoneFlag), more...)
}

// classTableLayout reads those flags. With -o there is always a table, unless --json says what to print.
func classTableLayout(c *cli.Context) (layout tabular.Options, isTable bool, err error) {
	switch {
	case c.Bool("json") && c.IsSet("format"):
		return layout, false, fault.Usage("--json and --format both say what to print; use one of them")
	case c.Bool("json"):
		return layout, false, nil
	}
	layout, err = command.Layout(c)
	return layout, c.IsSet("format") || c.IsSet("output") || c.IsSet("no-header"), err
}

func statCommand() *cli.Command {
	return &cli.Command{
		Name: "stat", Usage: "show what a database holds, and which attributes change most",
		Description: `An attribute that causes most deltas and that nobody asks about is one to --ignore.

Examples:
   deltapipe stat --class 'host-*' --format table
   deltapipe stat --json | jq '.classes[].busiest'`,
		Flags:  classReportFlags(&cli.BoolFlag{Name: "json", Usage: "print every detail, as one JSON object"}),
		Action: command.Redirected(stat),
	}
}

func stat(c *cli.Context) error {
	if _, err := command.Args(c, 0, 0); err != nil {
		return err
	}
	layout, isTable, err := classTableLayout(c)
	if err != nil {
		return err
	}
	zone, err := command.Zone(c)
	if err != nil {
		return err
	}
	view, classes, err := viewOfClasses(c)
	if err != nil {
		return err
	}
	stat, err := report.NewStat(view, classes, zone)
	if err != nil {
		return err
	}
	stat.Failures = report.Failures(view, c.StringSlice("class"), zone)
	switch {
	case c.Bool("json"):
		return json.NewEncoder(c.App.Writer).Encode(stat)
	case isTable:
		return stat.Table().Print(layout, c.App.Writer)
	}
	return stat.Print(c.App.Writer)
}

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "show what was added, removed and changed between two times", ArgsUsage: "T1 T2",
		Description: "T2 may be a duration from T1. Old and new values are shown as JSON.\n\nExamples:\n   deltapipe diff now-1d now --class host\n   deltapipe diff 10:00 10:05",
		Flags: command.ChangesFlags(
			command.ClassFlag(), &cli.StringSliceFlag{Name: "key", Usage: "compare only the record with this `KEY`"},
			command.DBFlag(), command.ZoneFlag()),
		Action: command.Redirected(diff),
	}
}

func diff(c *cli.Context) error {
	args, err := command.Args(c, 2, 2)
	if err != nil {
		return err
	}
	zone, err := command.Zone(c)
	if err != nil {
		return err
	}
	var times [2]stream.Time
	if times[0], err = command.Time(c, args[0]); err != nil {
		return err
	}
	if times[1], err = clock.ParseEnd(args[1], times[0], zone, clock.Now()); err != nil {
		return err
	}
	layout, err := command.ChangesLayout(c)
	if err != nil {
		return err
	}
	keys, err := chooseKeys(c.StringSlice("key"))
	if err != nil {
		return err
	}
	view, classes, err := viewOfClasses(c)
	if err != nil {
		return err
	}
	classes = slices.DeleteFunc(classes, keys.excludeClass)
	warn := tau.WithoutEchoes(command.Warner(c))
	holes := tau.NewHoles(zone, 0, warn)
	for _, t := range times {
		holes.WarnOutside(view, classes, t, t)
	}
	differences, err := report.NewDiff(layout, c.App.Writer)
	for _, class := range classes {
		if view.Class(class) != nil && err == nil {
			err = cmp.Or(holes.Warn(view, class, times[0]), holes.Warn(view, class, times[1]), differences.Class(view, class, times[0], times[1], keys))
		}
	}
	if err != nil {
		return err
	}
	keys.report(warn)
	return differences.Close()
}
