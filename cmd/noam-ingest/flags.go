package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/shard"
)

func recordFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "class", Value: "record", DefaultText: "record", Usage: "the `NAME` of the records' class"},
		&cli.StringFlag{Name: "class-from", Usage: "take each record's class from `PATH`; --class then names the feed"},
		&cli.StringFlag{Name: "records", Usage: "the records are at `PATH` in the document; [*] goes through an array"},
		&cli.StringSliceFlag{Name: "id", Usage: "`PATH` identifies a record, or is part of a compound id; or @field, @single, @counter, @uuid"},
		&cli.StringSliceFlag{Name: "ignore", Usage: "never store `PATH`, which may hold [*] or start with **.; the class remembers it"},
		&cli.StringSliceFlag{Name: "forget", Usage: "take back a `FLAG` that the class remembers, or one value of it, as in ignore=PATH"},
		&cli.BoolFlag{Name: "force", Usage: "store the input although it looks like a mistake"},
		&cli.StringSliceFlag{Name: "unordered", Usage: "store the list at `PATH` sorted, so that a shuffle is no change"},
		&cli.StringSliceFlag{Name: "where", Usage: "keep only the records that match `COND`"},
		&cli.StringFlag{Name: "duplicates", Usage: "of different records with one id, keep the `first|last` (default: refuse)"},
		command.ShardFlag(),
	}, command.RuleFlags()...)
}

func timeFlags() []cli.Flag {
	return []cli.Flag{
		command.TimeFlag(),
		&cli.StringFlag{Name: "time-from", Usage: "take the time from `PATH` in the document, or @mtime, or @name (the file's)"},
		&cli.StringFlag{Name: "time-format", Usage: "times in the data or in names have this `LAYOUT`, such as %d/%m/%Y, or excel"},
		&cli.BoolFlag{Name: "late", Usage: "also store snapshots that are older than the class's last poll"},
		&cli.StringFlag{Name: "stale", Usage: "values count as unknown from `DURATION` after a poll until the next, or never; the class remembers it (default: five usual intervals)"},
		command.ZoneFlag(),
	}
}

func partialFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "max-drop", Usage: "refuse a snapshot that deletes over `PERCENT` of the class"},
		&cli.BoolFlag{Name: "upsert", Usage: "replace the records given, and leave the rest"},
		&cli.BoolFlag{Name: "patch", Usage: "set the fields given, and leave the rest"},
		&cli.StringFlag{Name: "expire", Usage: "delete a record once it has gone unreported for `DURATION`"},
		&cli.StringSliceFlag{Name: "events", Usage: "read a log in which each record has its own time at `PATH`; repeat it for a date and a time"},
		&cli.StringFlag{Name: "delete-when", Usage: "an event or partial record that matches `COND` deletes its record"},
		&cli.StringSliceFlag{Name: "add", Usage: "with --events, keep a running total of `PATH`"},
		&cli.StringSliceFlag{Name: "count", Usage: "with --events, count each record's events in `PATH`"},
	}
}

func sourceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "git", Usage: "record every version of `FILE` in git, or those since the last run", TakesFile: true},
		&cli.StringFlag{Name: "repo", DefaultText: ".", Usage: "the git repository's `DIR`", TakesFile: true},
		&cli.StringFlag{Name: "since", Usage: "with --git, leave out the commits before `TIME`"},
		&cli.StringFlag{Name: "until", Usage: "with --git, leave out the commits from `TIME` on"},
		&cli.BoolFlag{Name: "skip-bad", Usage: "report a bad snapshot or event, and go on"},
		&cli.StringFlag{Name: "format", Usage: "the input's `FORMAT`: json, jsonl, csv or tsv (default: by content)"},
		&cli.StringFlag{Name: "encoding", Usage: "the input's `ENCODING`, such as windows-1250 (default: by content)"},
		&cli.StringFlag{Name: "delimiter", Usage: "a table's `SEPARATOR`: comma, semicolon, tab or a character (default: by content)"},
		&cli.StringFlag{Name: "decimal", Usage: "a table's decimal `MARK`: point or comma (default: by content)"},
		&cli.BoolFlag{Name: "no-quotes", Usage: "in a table, a quote is a character like any other"},
		&cli.StringFlag{Name: "bad-rows", Usage: "`skip|keep` a row with too few or too many cells, or a bad quote (default: refuse)"},
		&cli.StringSliceFlag{Name: "text", Usage: "keep the cells of `COLUMN` as text"},
	}
}

func outputFlags() []cli.Flag {
	return []cli.Flag{
		command.DBFlag(), command.WaitFlag(),
		&cli.BoolFlag{Name: "stdout", Usage: "write the stream to stdout, and touch no database"},
	}
}

func readForget(args []string) (ledger.Settings, error) {
	forgotten := ledger.Settings{}
	for _, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(ledger.SettingNames, name):
			return nil, fault.Usage("--forget takes one of %s, or ignore=PATH", strings.Join(ledger.SettingNames, ", "))
		case hasValue:
			forgotten[name] = append(forgotten[name], value)
		default:
			forgotten[name] = nil
		}
	}
	return forgotten, nil
}

func readOptions(c *cli.Context) (o ingest.Options, err error) {
	o = ingest.Options{
		Input: input.Options{
			Format: c.String("format"), Encoding: c.String("encoding"), Delimiter: c.String("delimiter"),
			Decimal: c.String("decimal"), Text: c.StringSlice("text"), NoQuotes: c.Bool("no-quotes"), BadRows: c.String("bad-rows"),
		},
		Class: c.String("class"), ClassFrom: c.String("class-from"), Records: c.String("records"),
		IDs: c.StringSlice("id"), Ignore: c.StringSlice("ignore"), Duplicates: c.String("duplicates"),
		TimeFrom: c.String("time-from"), Upsert: c.Bool("upsert"), Patch: c.Bool("patch"), SkipBad: c.Bool("skip-bad"), Late: c.Bool("late"),
		Add: c.StringSlice("add"), Count: c.StringSlice("count"), TimeFormat: c.String("time-format"),
		Where: c.StringSlice("where"), DeleteWhen: c.String("delete-when"), Unordered: c.StringSlice("unordered"),
	}
	o.Force = c.Bool("force")
	if o.Forget, err = readForget(c.StringSlice("forget")); err != nil {
		return o, err
	}
	if _, err := ledger.ParseStale(c.String("stale")); err != nil {
		return o, err
	} else if c.IsSet("stale") {
		o.Settings = ledger.Settings{ledger.StaleSetting: {c.String("stale")}}
	}
	if paths := c.StringSlice("events"); len(paths) > 0 {
		o.Events, o.EventsRest = paths[0], paths[1:]
	}
	switch {
	case slices.Contains(o.IDs, ""):
		return o, fault.Usage("--id is empty; is a shell variable not set?")
	case c.IsSet("git") && (c.NArg() > 0 || c.IsSet("time") || strings.HasPrefix(o.TimeFrom, "@")):
		return o, fault.Usage("--git takes its snapshots and their times from the commits; leave out the files, --time, @name and @mtime")
	case o.Late && (c.IsSet("git") || c.Bool("stdout")):
		return o, fault.Usage("--late stores files in a database's past; leave out --git and --stdout")
	case c.IsSet("repo") && !c.IsSet("git"):
		return o, fault.Usage("--repo needs --git FILE")
	case (c.IsSet("since") || c.IsSet("until")) && !c.IsSet("git"):
		return o, fault.Usage("--since and --until choose among commits, and need --git FILE")
	}
	if o.Zone, err = command.Zone(c); err != nil {
		return o, err
	}
	o.TimeIsNow = command.IsDatedNow(c)
	if o.Time, err = command.OptionalTime(c, "time"); err != nil {
		return o, err
	}
	if r, err := clock.ParseReading(c.String("time"), o.Zone, clock.Now()); err == nil && r.Second != r.First {
		o.TimeAgain = &r.Second
	}
	if o.Since, err = command.OptionalTime(c, "since"); err != nil {
		return o, err
	}
	if o.Until, err = command.OptionalTime(c, "until"); err != nil {
		return o, err
	}
	if o.Rules, err = partition.Load(c.StringSlice("rule"), c.String("rules")); err != nil {
		return o, err
	}
	if c.IsSet("expire") {
		after, err := clock.ParseDuration(c.String("expire"))
		if o.Expire = &after; err != nil {
			return o, err
		}
	}
	if c.IsSet("max-drop") {
		if o.MaxDrop, err = droplimit.ParseLimit(c.String("max-drop")); err != nil {
			return o, err
		}
	}
	o.Shard, err = shard.Parse(c.String("shard"))
	return o, err
}
