package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/base/bucket"
	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/repair"
	"github.com/deltapipe/deltapipe/internal/history/report"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/value"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "verify every stored byte",
		Description: `It is silent if all is well, and otherwise lists the damage and exits 1.

Examples:
   deltapipe check --db stations.db
   deltapipe check -o /var/lib/node_exporter/check.prom`,
		Flags:  classReportFlags(),
		Action: command.Redirected(check),
	}
}

func check(c *cli.Context) error {
	if _, err := command.Args(c, 0, 0); err != nil {
		return err
	}
	layout, isTable, err := classTableLayout(c)
	if err != nil {
		return err
	}
	parts, zone, err := inspect(c)
	if err != nil {
		return err
	}
	if isTable {
		if err := damageTable(parts, zone).Print(layout, c.App.Writer); err != nil {
			return err
		}
	}
	found := parts.Damage()
	if len(found) == 0 {
		return nil
	}
	hint := found[0].Hint()
	for _, damage := range found {
		if damage.Hint() != hint {
			hint = "run deltapipe repair"
		}
	}
	return fault.Finding(fmt.Errorf("found %s; %s:%s", fault.Count(len(found), "damaged file"), hint, listDamage(parts, zone)))
}

func inspect(c *cli.Context) (repair.Parts, *time.Location, error) {
	zone, err := command.Zone(c)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := command.Classes(c)
	if err != nil {
		return nil, nil, err
	}
	parts, err := repair.Inspect(command.DB(c), chosen, command.Warner(c).Printf)
	return parts, zone, orForeign(c, err)
}

func listDamage(parts repair.Parts, zone *time.Location) (list string) {
	for _, damage := range parts.Damage() {
		list += "\n  " + damage.Describe(zone)
	}
	return list
}

// damageTable has a row without a class if the files that all classes share are damaged.
func damageTable(parts repair.Parts, zone *time.Location) report.Table {
	table := report.Table{Subject: "check", Columns: []report.Column{{Name: "class"}, {Name: "damaged_files"}, {Name: "damage", IsProse: true}}}
	for _, part := range parts {
		var texts []string
		for _, damage := range part.Damage {
			texts = append(texts, damage.Describe(zone))
		}
		if part.Class != "" || texts != nil {
			table.Rows = append(table.Rows, []value.Value{report.Text(part.Class), value.Int(int64(len(texts))), report.Text(strings.Join(texts, "; "))})
		}
	}
	return table
}

func repairCommand() *cli.Command {
	return &cli.Command{
		Name: "repair", Usage: "move damaged data aside, and carry on from the next checkpoint",
		Description: `Nothing is deleted: damaged files are kept under damaged.d in the database. What was
lost stays on record, and a query across it warns.

Example:
   deltapipe check || deltapipe repair`,
		Flags: writerFlags(
			&cli.StringFlag{Name: "into", Usage: "leave a database at a URL as it is, and make a repaired copy in `DIR`", TakesFile: true},
			command.DryRunFlag()),
		Action: func(c *cli.Context) error {
			options, err := writerOptions(c, 0, 0)
			switch {
			case err != nil:
				return err
			case c.IsSet("into") && !bucket.IsURL(command.DB(c)):
				return fault.Usage("--into is for a database at a URL; a directory is repaired where it is")
			case command.IsDryRun(c):
				return previewRepair(c)
			case c.IsSet("into"):
				return repair.Into(command.DB(c), c.String("into"), options)
			}
			return repair.Run(command.DB(c), options)
		},
	}
}

func previewRepair(c *cli.Context) error {
	parts, zone, err := inspect(c)
	if err != nil {
		return err
	}
	if found := parts.Damage(); len(found) > 0 {
		return printLine(c, "would repair %s:%s", fault.Count(len(found), "damaged file"), listDamage(parts, zone))
	}
	return printLine(c, "there is no damage")
}
