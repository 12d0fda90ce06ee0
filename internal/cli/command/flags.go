package command

import (
	"cmp"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/deltapipe/deltapipe/internal/model/clock"
	"github.com/deltapipe/deltapipe/internal/model/fault"
	"github.com/deltapipe/deltapipe/stream"
)

// The flags that several commands take are defined once, so that they are
// spelled and explained alike.

// DBFlag names the database; read it with DB.
func DBFlag() cli.Flag {
	return &cli.StringFlag{Name: "db", Usage: "the database `DIR` (default: $DELTAPIPE_DB, else ./deltapipe.db)", TakesFile: true}
}

// DB returns the database's directory.
func DB(c *cli.Context) string { return DBOrDefault(c.String("db")) }

// DBOrDefault returns dir, or for an empty one the database that no flag names.
func DBOrDefault(dir string) string { return cmp.Or(dir, os.Getenv("DELTAPIPE_DB"), "deltapipe.db") }

// ZoneFlag names the time zone; read it with Zone or StreamZone.
func ZoneFlag() cli.Flag {
	return &cli.StringFlag{Name: "tz", Usage: "read and print times in `ZONE`, such as Europe/Oslo (default: that of an input stream, else $DELTAPIPE_TZ, else UTC)"}
}

// Zone returns the zone of a command that reads no stream.
func Zone(c *cli.Context) (*time.Location, error) { return StreamZone(c, &stream.Event{}) }

// StreamZone returns the zone for the stream that begin opens.
func StreamZone(c *cli.Context, begin *stream.Event) (*time.Location, error) {
	zone, err := clock.Zone(cmp.Or(c.String("tz"), begin.Zone(), os.Getenv("DELTAPIPE_TZ")))
	if err != nil && (c.String("tz") != "" || begin.Zone() == "") {
		err = fault.WithStatus(fault.StatusUsage, err)
	}
	return zone, err
}

// ZoneOf is StreamZone for an operator, which gets to see the begin line.
func ZoneOf(c *cli.Context) func(begin *stream.Event) (*time.Location, error) {
	return func(begin *stream.Event) (*time.Location, error) { return StreamZone(c, begin) }
}

// Time reads a time from an argument, in c's zone.
func Time(c *cli.Context, text string) (stream.Time, error) {
	zone, err := Zone(c)
	if err != nil {
		return 0, err
	}
	return clock.Parse(text, zone, clock.Now())
}

// TimeFlag dates a write; read it with OptionalTime.
func TimeFlag() cli.Flag {
	return &cli.StringFlag{Name: "time", Usage: "record it as of `TIME` (default: now)"}
}

// OptionalTime reads a time from a flag, or returns nil if the flag is not given.
func OptionalTime(c *cli.Context, flag string) (*stream.Time, error) {
	if !c.IsSet(flag) {
		return nil, nil
	}
	t, err := Time(c, c.String(flag))
	return &t, err
}

// WaitFlag says how long a writer waits for its turn; read it with Wait.
func WaitFlag() cli.Flag {
	return &cli.StringFlag{Name: "wait", Value: "1m", DefaultText: "1m", Usage: "wait up to `DURATION` for another writer; 0 gives up at once"}
}

// Wait returns how long to wait for the database's lock.
func Wait(c *cli.Context) (time.Duration, error) { return Patience(c.String("wait")) }

// Patience reads how long to keep trying, which may be 0.
func Patience(text string) (time.Duration, error) {
	if text == "0" || text == "0s" || text == "s0" {
		return 0, nil
	}
	d, err := clock.ParseDuration(text)
	return time.Duration(min(d.Add(0, 1, time.UTC), 36500*clock.Day)) * time.Microsecond, err
}

// ShardFlag names a share of the records; read it with shard.Parse.
func ShardFlag() cli.Flag {
	return &cli.StringFlag{Name: "shard", Usage: "take only share `I/N` of the records, by a hash of their keys"}
}

// RuleFlags are --rule and --rules; read them with partition.Load.
func RuleFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "rule", Usage: "split records by this `RULE`, or EAO, ETF or EAV; earlier ones take precedence"},
		RulesFileFlag(),
	}
}

// RulesFileFlag is --rules alone.
func RulesFileFlag() cli.Flag {
	return &cli.StringFlag{Name: "rules", Usage: "read rules from `FILE`, one a line", TakesFile: true}
}

// TableFlags are nu's flags.
func TableFlags() []cli.Flag {
	return []cli.Flag{
		FormatFlag(),
		NoHeaderFlag(),
		&cli.BoolFlag{Name: "epoch", Usage: "print times as Unix seconds"},
		&cli.BoolFlag{Name: "raw", Usage: "in csv, leave text as it is even if a spreadsheet would run it"},
		&cli.BoolFlag{Name: "all", Usage: "print a row for each delta that changes a column, not one for each instant"},
		&cli.StringFlag{Name: "sort", Usage: "rank the records by `COLUMN`, largest number first, at the end or in each span"},
		&cli.IntFlag{Name: "top", Usage: "print only the first `N` rows of each ranking", DefaultText: "all"},
		&cli.BoolFlag{Name: "reverse", Usage: "turn the ranking around"},
	}
}

// FormatFlag chooses how a table is printed.
func FormatFlag() cli.Flag {
	return &cli.StringFlag{Name: "format", Usage: "print as `FORMAT`: tsv, table, csv, jsonl or markdown (default: table on a terminal, else tsv)"}
}

// NoHeaderFlag leaves out a table's header.
func NoHeaderFlag() cli.Flag {
	return &cli.BoolFlag{Name: "no-header", Usage: "leave out the line of column names"}
}
