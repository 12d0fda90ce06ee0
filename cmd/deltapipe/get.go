package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/db"
	"github.com/deltapipe/deltapipe/internal/history/edit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/record"
	"github.com/deltapipe/deltapipe/internal/operator/tau"
	"github.com/deltapipe/deltapipe/stream"
)

func getCommand() *cli.Command {
	return &cli.Command{
		Name: "get", Usage: "print a record, or some paths of it, as JSON", ArgsUsage: "KEY [PATH…]",
		Description: `Several paths give one object that is keyed by them.

Examples:
   deltapipe get User:1 name --at 2024-03-01
   deltapipe get User:1 name address.city
   deltapipe get User:1 --show-version | jq .version`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "at", Usage: "as it was at `TIME` (default: after the last commit)"},
			&cli.BoolFlag{Name: "show-version", Usage: `print {"version":…,"value":…}`},
			command.OutputFlag(), command.DBFlag(), command.ZoneFlag(),
		},
		Action: command.Redirected(get),
	}
}

func get(c *cli.Context) error {
	args, err := command.Args(c, 1, -1)
	if err != nil {
		return err
	}
	key := args[0]
	paths, err := record.ParseSelectors(args[1:])
	if err := cmp.Or(fault.CheckKey(key), err); err != nil {
		return err
	}
	at, err := command.OptionalTime(c, "at")
	if err != nil {
		return err
	}
	zone, err := command.Zone(c)
	if err != nil {
		return err
	}
	view, err := readDB(c)
	if err != nil {
		return err
	}
	class, _ := stream.SplitKey(key)
	holes := tau.NewHoles(zone, 0, command.Warner(c))
	if c.IsSet("at") {
		holes.WarnOutside(view, []string{class}, *at, *at)
	}
	t := stream.MaxTime
	if info := view.Class(class); info != nil {
		t = *cmp.Or(at, &info.Clock)
		if err := holes.Warn(view, class, *cmp.Or(at, new(stream.MaxTime))); err != nil {
			return err
		}
	}
	state, err := view.ValuesAt(class, t, db.OfKeys(key))
	if err != nil {
		return err
	}
	entry := state.Record(key)
	if entry == nil {
		return edit.NoRecord(key)
	}
	v, err := entry.Pick(paths, command.Warner(c))
	if err != nil {
		return err
	}
	if !c.Bool("show-version") {
		return printLine(c, "%s", v)
	}
	version, err := view.VersionAt(key, t)
	if err != nil {
		return err
	}
	return printLine(c, `{"version":%d,"value":%s}`, version, v)
}
