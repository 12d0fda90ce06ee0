package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
)

func freshCommand() *cli.Command {
	return &cli.Command{
		Name: "fresh", Usage: "check that every class was fed lately", ArgsUsage: "DURATION",
		Description: `It is silent if every class was, and otherwise names the others and exits 1. It gives
the reason where deltapipe poll has failed. A poll counts even if it changed nothing.
An edit counts only in a class that has no feed.

Examples:
   deltapipe fresh 15m --class station || echo 'the feed has stopped'
   deltapipe fresh 15m -o /var/lib/node_exporter/fresh.prom`,
		Flags:  classReportFlags(&cli.BoolFlag{Name: "json", Usage: "print a line of JSON for each late class, with its failed polls"}),
		Action: command.Redirected(fresh),
	}
}

func fresh(c *cli.Context) error {
	args, err := command.Args(c, 1, 1)
	if err != nil {
		return err
	}
	within, err := clock.ParseDuration(args[0])
	if err != nil {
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
	failures := report.Failures(view, c.StringSlice("class"), zone)
	if len(classes)+len(failures) == 0 {
		return fmt.Errorf("%s holds no history yet; record some with noam-ingest", command.DB(c))
	}
	all := report.FreshnessOf(view, classes, failures, within.Add(clock.Now(), -1, zone), zone)
	if isTable {
		if err := report.FreshnessTable(all).Print(layout, c.App.Writer); err != nil {
			return err
		}
	}
	var lines strings.Builder
	for _, late := range slices.DeleteFunc(all, func(f report.Freshness) bool { return !f.IsLate }) {
		fmt.Fprintf(&lines, "\n  %v", late)
		if c.Bool("json") {
			if err := json.NewEncoder(c.App.Writer).Encode(late); err != nil {
				return err
			}
		}
	}
	if lines.Len() > 0 {
		return fault.Finding(fmt.Errorf("not fed within %s:%s", args[0], &lines))
	}
	return nil
}
