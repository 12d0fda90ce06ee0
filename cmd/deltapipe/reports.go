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

func classFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "class", Usage: "read only this `CLASS`"}
}

func viewOfClasses(c *cli.Context) (*db.View, []string, error) {
	view, err := readDB(c)
	if err != nil {
		return nil, nil, err
	}
	if !c.IsSet("class") {
		return view, view.Classes(), nil
	}
	var classes []string
	for _, class := range c.StringSlice("class") {
		if view.Class(class) != nil {
			classes = append(classes, class)
		} else if len(report.Failures(view, []string{class}, time.UTC)) == 0 { // a feed that has never worked has no class yet
			return nil, nil, errors.New("there is no class " + class + fault.Suggest(class, view.Classes()))
		}
	}
	slices.Sort(classes)
	return view, slices.Compact(classes), nil
}

func statCommand() *cli.Command {
	return &cli.Command{
		Name: "stat", Usage: "show what a database holds, and which attributes change most",
		Description: "An attribute that causes most deltas and that nobody asks about is one to --ignore.\n\nExample:\n   deltapipe stat --json | jq '.classes[].last_poll'",
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print one JSON object"}, classFlag(), command.DBFlag(), command.ZoneFlag()},
		Action: func(c *cli.Context) error {
			if _, err := command.Args(c, 0, 0); err != nil {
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
			if c.Bool("json") {
				return json.NewEncoder(c.App.Writer).Encode(stat)
			}
			return stat.Print(c.App.Writer)
		},
	}
}

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "show what was added, removed and changed between two times", ArgsUsage: "T1 T2",
		Description: "T2 may be a duration from T1. Old and new values are shown as JSON.\n\nExample:\n   deltapipe diff now-1d now --class host",
		Flags: []cli.Flag{
			classFlag(), &cli.StringSliceFlag{Name: "key", Usage: "compare only the record with this `KEY`"},
			command.FormatFlag(), command.NoHeaderFlag(), command.DBFlag(), command.ZoneFlag(),
		},
		Action: diff,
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
	layout, err := tabular.Choose(c.String("format"), c.Bool("no-header"), command.IsTerminal(c.App.Writer))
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
