package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/rewrite"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/operator"
)

func pruneCommand() *cli.Command {
	return &cli.Command{
		Name: "prune", Usage: "remove the history before a time, and keep every later answer the same",
		Description: `The records as they were at that time stay. To remove over half of the database's period
takes --yes, unless an earlier prune kept about as little, as a regular job does.

Examples:
   deltapipe prune --before now-1y
   deltapipe prune --before 2024-06-01 --class station --dry-run`,
		Flags: writerFlags(
			&cli.StringFlag{Name: "before", Usage: "remove the history before `TIME`"},
			operator.ClassFlag.Saying("prune only this `CLASS`, or those that match a pattern").CLI(),
			command.DryRunFlag(),
			&cli.BoolFlag{Name: "yes", Usage: "go ahead even if most of the history goes"},
			command.ZoneFlag()),
		Action: prune,
	}
}

func prune(c *cli.Context) error {
	w, err := openWriter(c, false, 0, 0)
	if err != nil {
		return err
	}
	before, err := command.OptionalTime(c, "before")
	if before == nil || err != nil {
		return cmp.Or(err, fault.Usage("say what may go, as in --before now-1y"))
	}
	if *before > clock.Now() {
		return fault.Usage("--before %s is in the future; to keep the last year, write --before now-1y", c.String("before"))
	}
	zone, err := command.Zone(c)
	if err != nil {
		return err
	}
	pruning, limit := rewrite.Pruning{Before: *before}, clock.Format(*before, zone)
	if pruning.Classes, err = command.Classes(c); err != nil {
		return err
	}
	if strings.HasPrefix(c.String("before"), "now") {
		pruning.Now = new(clock.Now())
	}
	view, err := readDB(c)
	if err != nil {
		return err
	}
	removals, drastic, err := pruning.Plan(view)
	if err != nil {
		return err
	}
	what := ""
	for _, r := range removals {
		what += fmt.Sprintf("\n  class %s, from %s to %s", r.Class, clock.Format(r.From, zone), clock.Format(r.Through, zone))
	}
	switch {
	case command.IsDryRun(c) && what == "":
		return printLine(c, "there is no history before %s", limit)
	case command.IsDryRun(c):
		return printLine(c, "would remove the history before %s:%s", limit, what)
	case drastic && !c.Bool("yes"):
		return fault.Usage("--before %s is %s, and would remove over half of the history for good:%s\nNothing was changed; add --yes to go ahead", c.String("before"), limit, what)
	}
	if err := pruning.Run(w); err != nil {
		return err
	}
	if what != "" {
		_, _ = fmt.Fprintf(c.App.ErrWriter, "removed the history before %s:%s\n", limit, what) // the commit stands
	} else if command.IsTerminal(c.App.ErrWriter) {
		command.Warner(c).Printf("there is no history before %s", limit)
	}
	return nil
}
