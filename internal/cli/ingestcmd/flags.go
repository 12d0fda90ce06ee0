package ingestcmd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/cli/command"
	"github.com/deltapipe/deltapipe/internal/history/ledger"
	"github.com/deltapipe/deltapipe/internal/ingest"
	"github.com/deltapipe/deltapipe/internal/ingest/input"
	"github.com/deltapipe/deltapipe/internal/ingest/input/table"
	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/droplimit"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/internal/model/partition"
	"github.com/deltapipe/deltapipe/internal/model/shard"
)

// Flags returns the flags of a command that records snapshots, grouped by task. Its own stand among them.
func Flags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(
		Group("Finding the records",
			&cli.StringFlag{Name: "class", Value: "record", DefaultText: "record", Usage: "the `NAME` of the records' class"},
			&cli.StringFlag{Name: "class-from", Usage: "take each record's class from `PATH`; --class then names the feed"},
			&cli.StringFlag{Name: "records", Usage: "the records are at `PATH` in the document; [*] goes through an array, and PATH? may be absent"},
			&cli.StringSliceFlag{Name: "id", Usage: "`PATH` identifies a record, or is part of a compound id; or @field, @single, @counter, @uuid, @name"},
			&cli.StringFlag{Name: "duplicates", Usage: "of different records with one id, keep the `first|last` (default: refuse)"},
		),
		Group("Choosing what is stored", append([]cli.Flag{
			&cli.StringSliceFlag{Name: "where", Usage: "keep only the records that match `COND`"},
			&cli.StringSliceFlag{Name: "ignore", Usage: "never store `PATH`, which may hold [*] or start with **.; the class remembers it"},
			&cli.StringSliceFlag{Name: "unordered", Usage: "store the list at `PATH` sorted, so that a shuffle is no change"},
			command.ShardFlag(),
		}, command.RuleFlags()...)...),
		Group("Dating a snapshot",
			command.TimeFlag(),
			&cli.StringFlag{Name: "time-from", Usage: "take the time from `PATH` in the document, or @mtime, or @name (the file's)"},
			&cli.StringFlag{Name: "time-format", Usage: "times in the data or in names have this `LAYOUT`, such as %d/%m/%Y, or excel"},
			command.ZoneFlag(),
			&cli.StringFlag{Name: "stale", Usage: "values count as unknown from `DURATION` after a poll until the next, or never; the class remembers it (default: five usual intervals)"},
		),
		Group("Input that lacks some records",
			&cli.StringSliceFlag{Name: "scope", Usage: "the snapshot is complete only for the records that match `COND`, and leaves the rest"},
			&cli.BoolFlag{Name: "upsert", Usage: "replace the records given, and leave the rest"},
			&cli.BoolFlag{Name: "patch", Usage: "set the fields given, and leave the rest"},
			&cli.StringFlag{Name: "expire", Usage: "delete a record once it has gone unreported for `DURATION`"},
			&cli.StringFlag{Name: "delete-when", Usage: "an event or partial record that matches `COND` deletes its record"},
		),
		Group("Logs of events",
			&cli.StringSliceFlag{Name: "events", Usage: "each record has its own time at `PATH`, or @now for its arrival; repeat it for a date and a time"},
			&cli.StringSliceFlag{Name: "add", Usage: "keep a running total of `PATH`"},
			&cli.StringSliceFlag{Name: "count", Usage: "count each record's events in `PATH`"},
		),
		own,
		Group("Formats",
			&cli.StringFlag{Name: "through", Usage: "pass each file, page or version through the shell `COMMAND` first, such as jq, yq or xq"},
			&cli.StringFlag{Name: "format", Usage: "the input's `FORMAT`: json, jsonl, csv or tsv (default: by content)"},
			&cli.StringFlag{Name: "encoding", Usage: "the input's `ENCODING`, such as windows-1252 (default: by its BOM, or UTF-8)"},
			&cli.StringFlag{Name: "delimiter", Usage: "a table's `SEPARATOR`: comma, semicolon, tab, spaces or a character (default: by content)"},
			&cli.StringFlag{Name: "header-row", Usage: "which row of a table names its columns: `first|none` (default: by content)"},
			&cli.StringFlag{Name: "decimal", Usage: "the decimal `MARK`: point or comma (default: by content); in JSON, it makes numbers of text"},
			&cli.BoolFlag{Name: "no-quotes", Usage: "in a table, a quote is a character like any other"},
			&cli.StringSliceFlag{Name: "text", Usage: "keep a `COLUMN` or field as text"},
		),
		Group("Bad input",
			&cli.StringFlag{Name: "max-drop", Usage: "refuse a snapshot that deletes over `PERCENT` of the class, which remembers it"},
			&cli.StringFlag{Name: "bad-rows", Usage: "`skip|keep` a row with too few or too many cells or a bad quote, a comment or a row of units (default: refuse)"},
			&cli.BoolFlag{Name: "skip-bad", Usage: "report a bad snapshot or event, and go on"},
			&cli.BoolFlag{Name: "force", Usage: "store the input although it looks like a mistake"},
		),
		Group("The database",
			command.DBFlag(), command.WaitFlag(), command.DryRunFlag(),
			&cli.BoolFlag{Name: "stdout", Usage: "write the stream to stdout, and touch no database"},
			&cli.StringSliceFlag{Name: "forget", Usage: "take back a `FLAG` that the class remembers, or one value of it, as in ignore=PATH"},
		),
	)
}

// Group puts flags under a heading of the help.
func Group(heading string, flags ...cli.Flag) []cli.Flag {
	for _, flag := range flags {
		switch flag := flag.(type) {
		case *cli.BoolFlag:
			flag.Category = heading
		case *cli.StringFlag:
			flag.Category = heading
		case *cli.StringSliceFlag:
			flag.Category = heading
		}
	}
	return flags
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

// readOptions reads the flags that say what to make of a snapshot, wherever it comes from.
func readOptions(c *cli.Context) (o ingest.Options, err error) {
	o = ingest.Options{
		Input: input.Options{Format: c.String("format"), Encoding: c.String("encoding"), Table: table.Options{
			Delimiter: c.String("delimiter"), Decimal: c.String("decimal"), Text: c.StringSlice("text"), NoQuotes: c.Bool("no-quotes"), Header: c.String("header-row"),
		}},
		Through: c.String("through"), BadRows: c.String("bad-rows"), Class: c.String("class"), ClassFrom: c.String("class-from"), Records: c.String("records"),
		IDs: c.StringSlice("id"), Ignore: c.StringSlice("ignore"), Duplicates: c.String("duplicates"), Settings: ledger.Settings{},
		TimeFrom: c.String("time-from"), Upsert: c.Bool("upsert"), Patch: c.Bool("patch"), SkipBad: c.Bool("skip-bad"), Late: c.Bool("late"),
		Events: c.StringSlice("events"), Add: c.StringSlice("add"), Count: c.StringSlice("count"), TimeFormat: c.String("time-format"),
		Where: c.StringSlice("where"), DeleteWhen: c.String("delete-when"), Unordered: c.StringSlice("unordered"), Force: c.Bool("force"),
		Scope: c.StringSlice("scope"), Started: clock.Now(),
	}
	if o.Late && c.Bool("stdout") {
		return o, fault.Usage("--late stores files in a database's past; leave out --stdout")
	}
	if o.Zone, err = command.Zone(c); err != nil {
		return o, err
	}
	var errs [9]error
	o.Forget, errs[0] = readForget(c.StringSlice("forget"))
	o.Since, errs[1] = command.OptionalTime(c, "since")
	o.Until, errs[2] = command.OptionalTime(c, "until")
	o.Rules, errs[3] = partition.Load(c.StringSlice("rule"), c.String("rules"))
	o.Shard, errs[4] = shard.Parse(c.String("shard"))
	if c.IsSet("time") && !command.IsDatedNow(c) {
		o.Time = new(clock.Reading)
		*o.Time, errs[5] = clock.ParseReading(c.String("time"), o.Zone, clock.Now())
	}
	if c.IsSet("expire") {
		o.Expire = new(clock.Duration)
		*o.Expire, errs[6] = clock.ParseDuration(c.String("expire"))
	}
	if c.IsSet("max-drop") {
		o.MaxDrop, errs[7] = droplimit.ParseLimit(c.String("max-drop"))
	}
	if c.IsSet("stale") {
		o.Settings[ledger.StaleSetting] = []string{c.String("stale")}
		_, errs[8] = ledger.ParseStale(c.String("stale"))
	}
	return o, cmp.Or(cmp.Or(errs[:]...), o.Check())
}
