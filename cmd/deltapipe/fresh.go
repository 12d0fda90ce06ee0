package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/model/clock"
)

func freshCommand() *cli.Command {
	return &cli.Command{
		Name: "fresh", Usage: "check that every class was polled or written lately", ArgsUsage: "DURATION",
		Description: `It is silent if every class was, and otherwise names the others and exits 1. A poll
counts even if it changed nothing.

Example:
   deltapipe fresh 15m --class station || echo 'the feed has stopped'`,
		Flags:  []cli.Flag{classFlag(), command.DBFlag(), command.ZoneFlag()},
		Action: fresh,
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
	zone, err := command.Zone(c)
	if err != nil {
		return err
	}
	view, classes, err := viewOfClasses(c)
	if err != nil {
		return err
	}
	if len(classes) == 0 {
		return fmt.Errorf("%s holds no history yet; record some with noam-ingest", command.DB(c))
	}
	now := clock.Now()
	var stale strings.Builder
	for _, class := range classes {
		if last := view.Class(class).Clock; last < within.Add(now, -1, zone) {
			fmt.Fprintf(&stale, "\n  class %s, last at %s, %s ago", class, clock.Format(last, zone), clock.Describe(now-last))
		}
	}
	if stale.Len() > 0 {
		return fmt.Errorf("not polled or written within %s:%s", args[0], &stale)
	}
	return nil
}
